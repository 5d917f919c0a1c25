"""The routes, a module for each page. `worker.web.authorisation` says who may reach them."""

"""Which page a browser may be sent to after its login."""

import re
from urllib.parse import urlencode

from fastapi import Request

DISPLAY_PATH = "/IHEInvokeImageDisplay"

_DISPLAY_PARAMETERS = {
    *("requestType", "studyUID", "accessionNumber", "patientID"),
    *("mostRecentResults", "lowerDateTime", "upperDateTime"),
}
_OWN_PAGE = re.compile(rf"(/[a-z0-9-]{{1,20}}){{1,4}}|{DISPLAY_PATH}\?[\w%.=&+~-]{{0,3000}}", re.ASCII)


def requested_page(request: Request) -> str:
    """Return the request's path. A link from the PACS also keeps the parameters that choose its studies."""
    path: str = request.scope["path"]
    kept = {name: value for name, value in request.query_params.items() if name in _DISPLAY_PARAMETERS}
    return f"{path}?{urlencode(kept)}" if path == DISPLAY_PATH else path


def local_page(page: str) -> str:
    """Return the page if it is one of this site's, or else "/", to prevent an open redirect."""
    return page if _OWN_PAGE.fullmatch(page) else "/"

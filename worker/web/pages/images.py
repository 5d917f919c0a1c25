"""A study's pixels, with nothing of the model's on them: the browser draws the outlines."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Path, Response
from sqlalchemy import exists, select

from worker.common.errors import ProcessDiedError
from worker.store.states import ImageState
from worker.store.tables import images
from worker.web.pictures import Order, make_picture
from worker.web.scene import identity_of
from worker.web.site import Here, Key, LoggedIn, Site
from worker.web.users import User

router = APIRouter(prefix="/studies/{study_id}/images/{digest}")


@router.get("/thumbnail")
async def thumbnail(site: Here, user: LoggedIn, study_id: Key, digest: str) -> Response:
    return await _picture(site, user, study_id, Order(site.settings, digest, None))


@router.get("/frames/{number}")
async def frame(
    site: Here, user: LoggedIn, study_id: Key, digest: str, number: Annotated[int, Path(ge=1)]
) -> Response:
    return await _picture(site, user, study_id, Order(site.settings, digest, number))


async def _picture(site: Site, user: User, study_id: int, order: Order) -> Response:
    await to_thread.run_sync(_check_and_audit, site, user, study_id, order.digest)
    decoder = site.decoders.frames if order.frame else site.decoders.thumbnails
    try:
        picture = await decoder.run(lambda sidecar: sidecar.call(make_picture, order))
    except ProcessDiedError:
        picture = "it crashed the decoder"
    if isinstance(picture, str):
        raise HTTPException(404, f"This image cannot be shown: {picture}.")
    loop = {
        "X-Frames": picture.frames,
        "X-Frame-Ms": picture.frame_ms,
        "X-Pixel-Aspect": picture.pixel_aspect,
    }
    headers = {name: str(value) for name, value in loop.items()}
    return Response(picture.content, headers=headers, media_type="image/png" if order.frame else "image/jpeg")


def _check_and_audit(site: Site, user: User, study_id: int, digest: str) -> None:
    """An image that is held or set aside may be another patient's, and is never shown as this one's."""
    ours = images.c.study_id == study_id, images.c.digest == digest, images.c.state == ImageState.ACCEPTED
    with site.database.reading() as connection:
        if not connection.scalar(select(exists().where(*ours))):
            raise HTTPException(404, "The study has no such image.")
        identity = identity_of(connection, study_id)
    site.views.audit(site.database, user.name, "view_images", identity)

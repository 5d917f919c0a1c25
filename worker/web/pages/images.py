"""Serves a study's frames and thumbnails, without overlays: the browser draws the outlines."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Path, Response
from sqlalchemy import exists, select

from worker.common.errors import ProcessDiedError
from worker.store.states import ImageState
from worker.store.tables import images
from worker.web.frame_encoding import FrameRequest, encode_frame
from worker.web.site import CurrentSite, CurrentUser, RowId, Site
from worker.web.users import User
from worker.web.viewer_data import identity_of

router = APIRouter(prefix="/studies/{study_id}/images/{digest}")


@router.get("/thumbnail")
async def thumbnail(site: CurrentSite, user: CurrentUser, study_id: RowId, digest: str) -> Response:
    return await _picture(site, user, study_id, FrameRequest(site.settings, digest, None))


@router.get("/frames/{number}")
async def frame(
    site: CurrentSite, user: CurrentUser, study_id: RowId, digest: str, number: Annotated[int, Path(ge=1)]
) -> Response:
    return await _picture(site, user, study_id, FrameRequest(site.settings, digest, number))


async def _picture(site: Site, user: User, study_id: int, request: FrameRequest) -> Response:
    await to_thread.run_sync(_check_and_audit, site, user, study_id, request.digest)
    decoder = site.decoders.frames if request.frame else site.decoders.thumbnails
    try:
        picture = await decoder.run(lambda process: process.call(encode_frame, request))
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
    return Response(
        picture.content, headers=headers, media_type="image/png" if request.frame else "image/jpeg"
    )


def _check_and_audit(site: Site, user: User, study_id: int, digest: str) -> None:
    """Audit the view. Refuse an image that is held or set aside, since it may be another patient's."""
    ours = images.c.study_id == study_id, images.c.digest == digest, images.c.state == ImageState.ACCEPTED
    with site.database.reading() as connection:
        if not connection.scalar(select(exists().where(*ours))):
            raise HTTPException(404, "The study has no such image.")
        identity = identity_of(connection, study_id)
    site.view_audit.audit(site.database, user.name, "view_images", identity)

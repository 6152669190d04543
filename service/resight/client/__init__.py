"""The Python client of a Resight server."""

from resight.client.api import Client
from resight.client.delivery import Outcome
from resight.client.uploader import CropsRejected, Uploader, UploadFailed
from resight.schemas.gallery import NewCrop
from resight.schemas.query import Probe

__all__ = ["Client", "CropsRejected", "NewCrop", "Outcome", "Probe", "UploadFailed", "Uploader"]

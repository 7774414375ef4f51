from .batch.blocks import segment_to_zarr as segment_to_zarr
from .batch.files import segment_files as segment_files
from .batch.measure import measure as measure
from .errors import Cancelled as Cancelled
from .errors import CellTransposeError as CellTransposeError
from .errors import FileError as FileError
from .errors import InputError as InputError
from .images import Image as Image
from .io.reading import read_image as read_image
from .metrics import scores as scores
from .model import Model as Model
from .segmentation.frames import Result as Result
from .shots import Shot as Shot
from .training.synthetic import synthesize as synthesize

__version__: str

from .analysis.measure import measure as measure
from .batch.files import segment_files as segment_files
from .batch.large import segment_to_zarr as segment_to_zarr
from .core.calibration import Calibration as Calibration
from .core.errors import Cancelled as Cancelled
from .core.errors import CellTransposeError as CellTransposeError
from .core.errors import FileError as FileError
from .core.errors import InputError as InputError
from .core.images import Image as Image
from .core.metrics import scores as scores
from .core.shots import Shot as Shot
from .io.reading import list_scenes as list_scenes
from .io.reading import read_image as read_image
from .model import Model as Model
from .project.images import ProjectImage as ProjectImage
from .project.masks import Masks as Masks
from .project.objects import Objects as Objects
from .project.project import Project as Project
from .segmentation.result import Result as Result
from .training.synthetic import synthesize as synthesize

__version__: str

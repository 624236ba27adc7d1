from .comparison import Comparison as Comparison
from .comparison import Group as Group
from .comparison import read_comparison as read_comparison
from .comparison import read_groups as read_groups
from .description import describe as describe
from .export import convert as convert
from .options import ReadOptions as ReadOptions
from .paths import Paths as Paths

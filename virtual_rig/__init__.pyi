from .canister.damage import Damage as Damage
from .canister.model import Canister as Canister
from .errors import InputError as InputError
from .errors import RigError as RigError
from .faults import Fault as Fault
from .instruments.specs import Specs as Specs
from .noise.model import NoiseModel as NoiseModel
from .rig import VirtualRig as VirtualRig

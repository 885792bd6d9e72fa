from .raw import kdr as kdr
from .raw import raw_key as raw_key
from .raw import sign_bits as sign_bits
from .raw import sign_kdr as sign_kdr

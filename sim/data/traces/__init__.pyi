from .reading import Reading as Reading
from .reading import read_logs as read_logs
from .reading import read_trace as read_trace

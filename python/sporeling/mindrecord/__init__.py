"""MindRecord files, which MindSpore reads and writes too."""

from sporeling.mindrecord._reader import FileReader
from sporeling.mindrecord._writer import FileWriter

__all__ = ["FileReader", "FileWriter"]

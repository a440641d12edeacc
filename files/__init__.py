"""What every folder needs to deal with a user's files: input errors, safe writing, settings and workers."""

from darkwake.files.errors import InputError
from darkwake.files.writing import check_apart, check_free, new_file, new_files, new_folder

__all__ = ["InputError", "check_apart", "check_free", "new_file", "new_files", "new_folder"]

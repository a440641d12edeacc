import os

from hypothesis import settings

# The same examples every time, so that a failure is the code's. DARKWAKE_EXAMPLES=1000 looks further.
examples = int(os.environ.get("DARKWAKE_EXAMPLES", 40))
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=examples)
settings.load_profile("seeded")

"""Every rank of a job runs these tests, and compares with what it computes alone."""

import os

os.environ["FUSEC_FALLBACK"] = "0"

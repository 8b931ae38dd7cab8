import atexit
import os
import shutil
import tempfile

os.environ["DECIMAL_DATA_DIR"] = tempfile.mkdtemp(prefix="decimal-tests-")
atexit.register(shutil.rmtree, os.environ["DECIMAL_DATA_DIR"], ignore_errors=True)

from decimal_web.settings import *  # noqa: E402, F403

CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

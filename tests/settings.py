import atexit
import os
import secrets
import shutil
import tempfile

os.environ["DECIMAL_DATA_DIR"] = tempfile.mkdtemp(prefix="decimal-tests-")
os.environ["DECIMAL_SECRET_KEY"] = secrets.token_hex(32)
atexit.register(shutil.rmtree, os.environ["DECIMAL_DATA_DIR"], ignore_errors=True)

from decimal_web.settings import *  # noqa: E402, F403

CELERY_BROKER_URL = "memory://"
CELERY_BROKER_TRANSPORT = None
LOG_ERROR_TEXT = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not DATABASE_URL:  # noqa: F405
    DATABASES["default"]["TEST"] = {"NAME": ":memory:"}  # noqa: F405

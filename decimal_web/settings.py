"""Django's settings, from `DECIMAL_*` environment variables. docs/settings.md describes each."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from django.http.request import split_domain_port
from environ import Env
from platformdirs import user_data_path

from decimal_web.environment import Count, Origin, PostgresUrl, RedisUrl, Seconds, Secret, setting, time_zone, url

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSET_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(setting("DATA_DIR", "") or user_data_path("decimal-web")).expanduser().resolve()

# Unless one is given, `decimal_web.prepare` generates the key and keeps it in this file.
SECRET_KEY_FILE = DATA_DIR / "secret_key"
SECRET_KEY_GIVEN = setting("SECRET_KEY", "", Secret)
SECRET_KEY = SECRET_KEY_GIVEN or (SECRET_KEY_FILE.read_text() if os.access(SECRET_KEY_FILE, os.R_OK) else "")

PROGRAM_PATHS = ("/api/", "/v1/", "/healthz", "/readyz")
PUBLIC_URL = url("PUBLIC_URL", Origin).rstrip("/")
# Without a public address any name will do: nothing is open to strangers, and no link is mailed.
ALLOWED_HOSTS = [split_domain_port(urlsplit(PUBLIC_URL).netloc)[0] or "*", "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
CSRF_FAILURE_VIEW = "decimal_web.error_pages.stale_form"
SESSION_COOKIE_NAME = "decimal_session"
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [f"^{path[1:]}" for path in PROGRAM_PATHS]  # A redirected POST loses its body.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600

WEB_PROCESSES = setting("WEB_PROCESSES", 2, Count)
TIME_ZONE = time_zone("TIME_ZONE")
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_cotton",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "decimal_web",
    "decimal_web.accounts",
    "decimal_web.jobs",
    "traces",
    "traces.agents",
    "evals.verdicts",
    "evals.evaluators",
    "evals.compatibility",
    "evals.ingest",
    "evals.otlp",
    "evals.runs",
    "evals.files",
    "evals.datasets",
    "evals.review",
    "evals.alerts",
    "evals.operations",
    "evals.dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "decimal_web.assets.CompressPages",
    "decimal_web.assets.StaticFiles",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "decimal_web.capacity.Admission",
    "decimal_web.error_pages.ErrorPages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "decimal_web.urls"
LOGIN_URL = "/login"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
# By account and not by address: behind a proxy everyone has the same one. A sign-in link still gets its owner in.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_DISABLE_ACCESS_LOG = True
# The last two ask for HSTS on subdomains and in browsers' preload lists, which is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["axes.W006", "security.W005", "security.W021"]
SECURE_CSP = {"default-src": ["'self'"], "img-src": ["'self'", "data:"]}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "decimal_web.accounts.context.workspaces",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_DIR / "static"]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "decimal_web.assets.VersionedStorage"},
}
WHITENOISE_USE_FINDERS = True

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASE_URL = url("DATABASE_URL", PostgresUrl, Env.db_url_config)
if DATABASE_URL:
    DATABASES = {"default": Env.db_url_config(DATABASE_URL)}
    DATABASES["default"] |= {"ENGINE": "decimal_web.postgres", "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    DATABASES = {
        "default": {
            "ENGINE": "decimal_web.sqlite",
            "NAME": DATA_DIR / "decimal.sqlite3",
            "CONN_MAX_AGE": 600,  # A connection reads the planner's statistics only when it opens.
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=67108864",
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
            },
        }
    }

REDIS_URL = url("REDIS_URL", RedisUrl)
CELERY_BROKER_URL = REDIS_URL or "filesystem://localhost"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "decimal_web.processes.broker:Transport"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0

LOG_ERROR_TEXT = setting("LOG_ERROR_TEXT", False)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "discreet": {"()": "decimal_web.logs.DiscreetFormatter", "format": "%(asctime)s %(levelname)s %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR"} for name in ("_granian", "granian.access", "axes", "django", "kombu")},
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "decimal_web.api.schema.EndpointSchema",
    "EXCEPTION_HANDLER": "decimal_web.api.errors.error_reply",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Decimal Web",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": ["decimal_web.api.schema.add_components"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

JUDGE_MODEL = setting("JUDGE_MODEL", "")
JUDGE_BASE_URL = setting("JUDGE_BASE_URL", "")
JUDGE_API_KEY = setting("JUDGE_API_KEY", "")
JUDGE_CONCURRENCY = setting("JUDGE_CONCURRENCY", 8, Count)
JUDGE_TIMEOUT_SECONDS = setting("JUDGE_TIMEOUT_SECONDS", 60.0, Seconds)
TRACE_QUIET_SECONDS = setting("TRACE_QUIET_SECONDS", 60.0, Seconds)
ALLOW_PRIVATE_WEBHOOKS = setting("ALLOW_PRIVATE_WEBHOOKS", False)

"""Django's settings, from `DECIMAL_*` environment variables. docs/settings.md describes each."""

from datetime import timedelta
from pathlib import Path

import environ
from platformdirs import user_data_path

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSET_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(env.str("DECIMAL_DATA_DIR", "") or user_data_path("decimal-web")).expanduser().resolve()

SECRET_KEY = env.str("DECIMAL_SECRET_KEY", "development")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
PUBLIC_URL = env.str("DECIMAL_PUBLIC_URL", "").rstrip("/")
TIME_ZONE = env.str("DECIMAL_TIME_ZONE", "UTC")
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
    "lucide",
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
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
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
SILENCED_SYSTEM_CHECKS = ["axes.W006"]
CONTENT_SECURITY_POLICY = {"DIRECTIVES": {"default-src": ["'self'"], "img-src": ["'self'", "data:"]}}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize", "lucide.templatetags.lucide"],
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
WHITENOISE_USE_FINDERS = True

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.str("DECIMAL_DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DECIMAL_DATABASE_URL") | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
else:
    DATABASES = {
        "default": {
            "ENGINE": "decimal_web.sqlite",
            "NAME": DATA_DIR / "decimal.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
            },
        }
    }

REDIS_URL = env.str("DECIMAL_REDIS_URL", "")
CELERY_BROKER_URL = REDIS_URL or "filesystem://"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "decimal_web.api.schema.EndpointSchema",
    "EXCEPTION_HANDLER": "decimal_web.api.errors.error_reply",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Decimal Web",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "POSTPROCESSING_HOOKS": ["decimal_web.api.schema.add_components"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

JUDGE_MODEL = env.str("DECIMAL_JUDGE_MODEL", "")
JUDGE_BASE_URL = env.str("DECIMAL_JUDGE_BASE_URL", "")
JUDGE_API_KEY = env.str("DECIMAL_JUDGE_API_KEY", "")
JUDGE_CONCURRENCY = env.int("DECIMAL_JUDGE_CONCURRENCY", 8)
JUDGE_TIMEOUT_SECONDS = env.float("DECIMAL_JUDGE_TIMEOUT_SECONDS", 60)
TRACE_QUIET_SECONDS = env.float("DECIMAL_TRACE_QUIET_SECONDS", 60)
ALLOW_PRIVATE_WEBHOOKS = env.bool("DECIMAL_ALLOW_PRIVATE_WEBHOOKS", False)

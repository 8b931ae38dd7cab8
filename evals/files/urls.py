from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.files import api, views

api_patterns = [
    api_path("traces/import", post=api.import_file),
    api_path("traces/import-bulk", post=api.import_bulk),
    api_path("traces/export", get=api.export),
    api_path("imports", post=api.upload_file),
    api_path("imports/<key:upload_id>", get=api.get_import),
    api_path("imports/<key:upload_id>/start", post=api.start_import),
]
page_patterns = [
    page_path("traces/export", "export", get=api.export),
    page_path("import", "upload", get=views.upload_page, post=views.upload_file),
    page_path("import/<key:upload_id>", "import", get=views.import_page, post=views.submit_mapping),
]

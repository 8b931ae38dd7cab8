from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.datasets import api, views

api_patterns = [
    api_path("datasets", get=api.list_datasets, post=api.create_dataset),
    api_path("datasets/preview", post=api.preview_rule),
    api_path("datasets/<trace:dataset_id>", get=api.get_dataset, delete=api.delete_dataset),
    api_path("datasets/<trace:dataset_id>/build", post=api.build_dataset),
    api_path("datasets/<trace:dataset_id>/traces", post=api.add_traces),
    api_path("datasets/<trace:dataset_id>/cases", post=api.upload_cases, delete=api.remove_case),
    api_path("datasets/<trace:dataset_id>/versions/<uuid:version_id>/export", get=api.export_version),
]
page_patterns = [
    page_path("datasets", "datasets", get=views.dataset_list),
    page_path("datasets/new", "new-dataset", get=views.new_dataset, post=views.create_dataset),
    page_path("datasets/preview", "preview-dataset", post=views.preview_rule),
    page_path("datasets/add", "add-to-dataset", get=views.add_dialog, post=views.add_traces),
    page_path("datasets/<trace:dataset_id>", "dataset", get=views.dataset_page),
    page_path("datasets/<trace:dataset_id>/build", "build-dataset", get=views.preview_build, post=views.build_dataset),
    page_path("datasets/<trace:dataset_id>/cases", "upload-cases", post=views.upload_cases),
    page_path("datasets/<trace:dataset_id>/versions/<uuid:version_id>", "dataset-export", get=api.export_version),
    page_path("datasets/<trace:dataset_id>/remove", "remove-case", post=views.remove_case),
    page_path("datasets/<trace:dataset_id>/delete", "delete-dataset", post=views.delete_dataset),
]

from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.review import api, views

api_patterns = [
    api_path("traces/<trace:trace_id>/label", put=api.put_label, delete=api.delete_label),
    api_path("traces/<trace:trace_id>/labels", get=api.list_labels),
    api_path("review", get=api.get_queue_sizes),
    api_path("review/next", post=api.next_to_review),
    api_path("review/skip", post=api.skip_review),
    api_path("review/restore-skipped", post=api.restore_skipped),
    api_path("review/undo", post=api.undo_review),
    api_path("judges", get=api.list_judges),
    api_path("judges/<trace:judge_id>", get=api.get_judge),
    api_path("judges/<trace:judge_id>/replays", post=api.start_replay),
    api_path("judges/<trace:judge_id>/replays/<key:job_id>", get=api.get_replay),
    api_path("failure-groups", get=api.list_failure_groups),
]
page_patterns = [
    page_path("review", "review", get=views.review_page, post=views.answer),
    page_path("traces/<trace:trace_id>/label", "trace-label", post=views.label_trace),
    page_path("judges", "judges", get=views.judge_list),
    page_path("judges/<trace:judge_id>", "judge", get=views.judge_page),
    page_path("judges/<trace:judge_id>/replays", "judge-replays", post=views.start_replay),
    page_path("judges/<trace:judge_id>/replays/<key:job_id>", "judge-replay", get=views.replay_progress),
    page_path("failure-groups", "failure-groups", get=views.groups_card),
]

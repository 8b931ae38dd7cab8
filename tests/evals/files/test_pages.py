from decimal_web.jobs.models import Job
from decimal_web.jobs.tasks import cancel_jobs, run_jobs
from tests.evals.files.test_import import TABLE, owed_to_judges, post_file


def finish_jobs():
    while run_jobs.step():
        pass


def test_the_page_asks_about_judges_and_takes_up_a_cancelled_import(signed_in, workspace, judged_agent):
    path = post_file(signed_in, "/import", TABLE).url
    signed_in.post(path, {"agent_name": "bot", "start": "true", "column.accuracy": "ignore"})
    cancel_jobs(Job.objects.all())
    assert "Import the rest" in signed_in.get(path).text

    again = {"start": "true", "same_options": "true"}
    signed_in.post(path, again)
    finish_jobs()
    assert "would make 3 judge calls" in signed_in.get(path).text
    signed_in.post(path, again | {"judge": "false"})
    finish_jobs()
    assert "“odd” in the column “Status”" in signed_in.get(path).text
    assert list(workspace.traces.values_list("agent__name", "verdict")) == [("bot", "")] * 3
    assert owed_to_judges() == 0


def test_a_files_text_stays_text(signed_in):
    page = signed_in.get(post_file(signed_in, "/import", 'input,"<b>x"\n<script>a</script>,1').url).text
    assert "&lt;script&gt;a" in page and "<b>" not in page


def test_a_bad_mapping_is_refused(signed_in):
    path = post_file(signed_in, "/import", TABLE).url
    for fields in ({"column.answer": "nonsense"}, {"column.absent": "input"}, {"column.\0": "input"}):
        assert signed_in.post(path, fields).status_code == 422

import json
import threading

from bench.errands import relay_client
from bench.miniwob.__main__ import main
from tests.support.waiting import until

# As much of a task's page as the benchmark relies on. A button named Submit is asked about.
PAGE = """<p>Press Submit.</p><button onclick="core.endEpisode(REWARD)">Submit</button><script>
    const core = {endEpisode() {}, startEpisodeReal() {}}; Math.seedrandom = () => {}</script>"""


async def test_each_page_scores_its_task_and_a_round_holds_them_all(chromium, tmp_path, capsys):
    (tmp_path / "html/miniwob").mkdir(parents=True)
    for name, reward in {"right": "1", "wrong": "-1"}.items():
        (tmp_path / f"html/miniwob/{name}.html").write_text(PAGE.replace("REWARD", reward), encoding="utf-8")
    channel, saved = tmp_path / "relay", tmp_path / "results.json"
    arguments = ["right", "wrong", "--pages", str(tmp_path / "html"), "--relay", str(channel), "--json", str(saved)]
    (suite := threading.Thread(target=main, args=[arguments], daemon=True)).start()
    await until(lambda: channel.is_dir() and relay_client.running_suites(channel))
    while (shown := relay_client.show_next(channel)) != relay_client.FINISHED:
        assert 'button "Submit"' in shown
        relay_client.send(channel, json.dumps({task: [["browser_click", {"target": "Submit"}]] for task in "12"}))
    suite.join()
    assert {one["task"]: one["reward"] for one in json.loads(saved.read_bytes())} == {"right": 1, "wrong": -1}
    assert "A relayed player solved 1 of 2" in capsys.readouterr().out

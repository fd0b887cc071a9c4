import os
import sys

from playwright.sync_api import expect

from served import TOKEN, spawned


def test_a_spent_link_says_so_and_the_token_signs_in_without_being_kept(visit, served, page):
    link = f"{served.url}/#ticket={served.access.issue_ticket()}"
    me = visit(served, with_photo=False)
    for _ in range(2):
        page.goto("about:blank")
        page.goto(link)
        expect(me("#welcome:visible, #sign-in:visible")).to_have_count(1)
        page.evaluate("localStorage.clear()")
    expect(me("#sign-in-fault")).to_contain_text("That link has been used already")
    me.enter("Token", "not-the-token")
    expect(me("#sign-in-fault")).to_contain_text("not this server's token")
    me.enter("Token", TOKEN)
    expect(page.get_by_text("How big is that?")).to_be_visible()
    assert TOKEN not in page.url + str(page.context.storage_state())


def test_with_the_server_down_the_token_is_not_blamed(visit, serve, page):
    me = visit(served := serve(), with_photo=False)
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(me("#token")).to_be_visible()
    served.close()
    me.enter("Token", TOKEN)
    expect(me("#sign-in-fault")).to_contain_text("The server cannot be reached")


def test_the_ui_command_signs_the_browser_in_with_no_secret_on_its_command_line(page, tmp_path):
    echo = f"'{sys.executable}' -c 'import sys; print(sys.argv[1])' %s"
    environment = os.environ | {"TVP_HOME": str(tmp_path), "BROWSER": echo}
    with spawned(environment, "ui") as (process, url, _):
        opened = process.stdout.readline().strip()
        assert opened == (tmp_path / "open.html").as_uri()
        page.goto(opened)
        expect(page.get_by_text("How big is that?")).to_be_visible()
        assert page.url == f"{url}/#measure"
        page.close()

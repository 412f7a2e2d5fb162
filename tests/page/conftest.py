from tests.support.page import open_page, page_browser, page_url  # noqa: F401

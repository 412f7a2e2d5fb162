from tests.support.http import Response, Server

PASSWORD = "correct horse 77"
# Placed by hand, so that a test knows where to click on the screen.
WALL = """<!doctype html><meta name=viewport content="width=device-width"><title>Sign in</title>
<style>body { margin: 0; font: 20px sans-serif }
form > * { position: absolute; left: 20px; width: 280px; height: 40px }</style>
<form method=post action=/login><h1 style="top: 0; margin: 10px 0">Sign in</h1>
<input name=user aria-label=User placeholder=User style="top: 80px">
<input name=password type=password aria-label=Password placeholder=Password style="top: 140px">
<button style="top: 200px">Sign in</button></form>"""
USER_FIELD, PASSWORD_FIELD = (100, 100), (100, 160)


class LoginSite(Server):
    def handle(self, request):
        if request.path == "/login" and request.form == {"user": "ada", "password": PASSWORD}:
            return Response(status=303, headers={"Location": "/account", "Set-Cookie": "session=s3; HttpOnly"})
        if "session=s3" in request.headers.get("Cookie", ""):
            return "<title>Account</title><p><a href=/account>Again</a></p><h1>Balance: 120 points</h1>"
        return WALL

"""A stand-in for Telegram's Bot API, with its limits and refusals, and the person at the other end."""

import email
import email.policy
import itertools
import threading
import time

from tests.support.http import Response, Server

TOKEN = "7012345678:AAH-test_0123456789abcdefghijklmnopq"
OWNER, STRANGER = 424242, 515151


def refusal(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return Response(body | ({"parameters": parameters} if parameters else {}), status)


CONFLICT = refusal(409, "Conflict: terminated by other getUpdates request")
TOO_FAST = refusal(429, "Too Many Requests: retry after 0", retry_after=0)
OUTAGE = Response("<html>502 Bad Gateway</html>", 502)


class Refusal(Exception):
    pass


def _fields(request):
    kind = request.headers.get("Content-Type", "")
    if not kind.startswith("multipart/"):
        return request.json if "json" in kind else request.form
    whole = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + request.body, policy=email.policy.HTTP)
    fields = {}
    for part in whole.iter_parts():
        data, name = part.get_payload(decode=True), part.get_filename()
        fields[part.get_param("name", header="content-disposition")] = (name, data) if name else data.decode()
    return fields


class BotApi(Server):
    def __init__(self):
        super().__init__()
        self.environment = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_CHAT_ID": str(OWNER), "TELEGRAM_BASE_URL": self.url}
        self.unconfirmed = []
        self.sent = []  # the bot's messages, as they now stand
        self.toasts = []
        self.faults = {}  # a method to the answers that its next calls get instead
        self.longest_poll = 0.0
        self.update_ids = itertools.count(900_001)
        self._message_ids, self._files, self._taps = itertools.count(1), {}, set()
        self._news = threading.Condition()

    # The person

    def write(self, text="", *, sender=OWNER, chat=None, reply_to=None, **more):
        message = {"message_id": next(self._message_ids), "date": int(time.time()), "from": self._person(sender)}
        message |= {"chat": chat or {"id": sender, "type": "private"}, **more}
        if text:
            message["caption" if "photo" in more or "document" in more else "text"] = text
        if reply_to:
            message["reply_to_message"] = self._as_message(reply_to)
        self._deliver(message=message)

    def file(self, data, **more):
        name = f"file-{len(self._files)}"
        self._files[name] = data
        return {"file_id": name, "file_unique_id": name, "file_size": len(data), **more}

    def tap(self, message, label, *, sender=OWNER):
        [data] = [button["callback_data"] for button in message["buttons_at_first"] if button["text"] == label]
        self._taps.add(tap := f"tap-{next(self._message_ids)}")
        query = {"id": tap, "from": self._person(sender), "chat_instance": "1", "data": data}
        self._deliver(callback_query=query | {"message": self._as_message(message)})

    @property
    def texts(self):
        return [message["text"] for message in self.sent if "text" in message]

    @property
    def cards(self):
        return [message for message in self.sent if message.get("buttons_at_first")]

    def uploads(self, kind):
        return dict(message[kind] for message in self.sent if kind in message)

    @staticmethod
    def _person(number):
        return {"id": number, "is_bot": False, "first_name": "Someone"}

    @staticmethod
    def _as_message(sent):
        return {"message_id": sent["id"], "date": int(time.time()), "chat": {"id": sent["chat"], "type": "private"}}

    def _deliver(self, **update):
        with self._news:
            self.unconfirmed.append({"update_id": next(self.update_ids), **update})
            self._news.notify_all()

    # The API

    def handle(self, request):
        if request.path.startswith(f"/file/bot{TOKEN}/documents/"):
            return self._files[request.path.rpartition("/")[2]]
        token, _, method = request.path.removeprefix("/bot").partition("/")
        if token != TOKEN:
            return refusal(401, "Unauthorized")
        if self.faults.get(method) and (fault := self.faults[method].pop(0)):
            return fault
        if not hasattr(self, f"_{method}"):
            return refusal(404, "Not Found")
        try:
            return {"ok": True, "result": getattr(self, f"_{method}")(**_fields(request))}
        except Refusal as why:
            return refusal(400, f"Bad Request: {why}")

    def _getMe(self):
        return {"id": int(TOKEN.partition(":")[0]), "is_bot": True, "first_name": "Sidekick", "username": "my_side_bot"}

    def _setMyCommands(self, commands):
        return True

    def _getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=()):
        with self._news:
            self.unconfirmed = [update for update in self.unconfirmed if update["update_id"] >= offset]
            self._news.wait_for(lambda: self.unconfirmed, min(timeout, self.longest_poll))
            return self.unconfirmed[:limit]

    def _getFile(self, file_id):
        if len(self._files[file_id]) > 20 * 2**20:
            raise Refusal("file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"documents/{file_id}"}

    def _sendMessage(self, chat_id, **fields):
        content = self._content(**fields)
        return self._post(chat_id, **content, buttons_at_first=content["buttons"])

    def _sendPhoto(self, chat_id, photo):
        if not photo[1].startswith((b"\xff\xd8", b"\x89PNG")):
            raise Refusal("IMAGE_PROCESS_FAILED")
        return self._post(chat_id, photo=photo)

    def _sendDocument(self, chat_id, document):
        if not document[1]:
            raise Refusal("file must be non-empty")
        return self._post(chat_id, document=document)

    def _editMessageText(self, chat_id, message_id, **fields):
        found = [message for message in self.sent if (message["chat"], message["id"]) == (chat_id, message_id)]
        content = self._content(**fields)
        if not found or content.items() <= found[0].items():
            raise Refusal("message is not modified" if found else "message to edit not found")
        found[0].update(content)
        return self._as_message(found[0])

    def _answerCallbackQuery(self, callback_query_id, text=""):
        if callback_query_id not in self._taps or len(text) > 200:
            raise Refusal("query is too old and response timeout expired or query ID is invalid")
        self._taps.remove(callback_query_id)
        self.toasts.append(text)
        return True

    @staticmethod
    def _content(text, reply_markup=None, link_preview_options=None):
        """It takes no parse_mode, so that asking for markup fails a test."""
        if not text.strip() or len(text.encode("utf-16-le")) > 2 * 4096:
            raise Refusal("message is too long" if text.strip() else "message text is empty")
        buttons = [button for row in (reply_markup or {}).get("inline_keyboard", []) for button in row]
        if any(len(button["callback_data"].encode()) > 64 for button in buttons):
            raise Refusal("BUTTON_DATA_INVALID")
        return {
            "text": text.strip(),
            "buttons": buttons,
            "previews": not (link_preview_options or {}).get("is_disabled"),
        }

    def _post(self, chat_id, **content):
        if int(chat_id) not in (OWNER, STRANGER):
            raise Refusal("chat not found")
        self.sent.append({"id": next(self._message_ids), "chat": int(chat_id), **content})
        return self._as_message(self.sent[-1])

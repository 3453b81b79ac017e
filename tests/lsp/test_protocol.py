"""Sends `mrflow lsp` the messages that a correct client would not send."""

import json
import re
import subprocess
from typing import Any

import pytest
from driver import MRFLOW, WAIT_SECONDS

URI = "untitled:a"


def request(number: int, method: str, params: object = None) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode()


def notification(method: str, params: object = None) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode()


def hover(number: int, uri: str, line: int, character: int) -> bytes:
    params = {"textDocument": {"uri": uri}, "position": {"line": line, "character": character}}
    return request(number, "textDocument/hover", params)


def serve(*messages: bytes) -> tuple[int, dict[int, Any]]:
    """The exit status, and for each request its result or the code of its error."""
    sent = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(message), message) for message in messages)
    done = subprocess.run([MRFLOW, "lsp"], input=sent, capture_output=True, timeout=WAIT_SECONDS)
    answers = [json.loads(body) for body in re.split(rb"Content-Length: \d+\r\n\r\n", done.stdout)[1:]]
    return done.returncode, {
        answer["id"]: answer["error"]["code"] if "error" in answer else answer["result"]
        for answer in answers
        if "id" in answer
    }


INITIALIZE = request(0, "initialize", {"capabilities": {}})


@pytest.mark.parametrize(
    ("messages", "status"),
    [
        ([INITIALIZE, request(1, "shutdown"), notification("exit")], 0),
        ([INITIALIZE, notification("exit")], 1),
        ([INITIALIZE], 1),
        ([notification("exit")], 1),
    ],
)
def test_the_status_says_whether_the_server_was_shut_down(messages: list[bytes], status: int) -> None:
    assert serve(*messages)[0] == status


def test_the_server_outlives_wrong_messages() -> None:
    text = {"uri": URI, "languageId": "mrflow", "version": 1, "text": "1\rlen('😀')"}
    change = {"textDocument": {"uri": "untitled:closed", "version": 2}, "contentChanges": [{"text": ""}]}
    status, answers = serve(
        hover(1, URI, 0, 0),
        INITIALIZE,
        request(2, "initialize", {"capabilities": {}}),
        request(3, "textDocument/noSuchThing"),
        request(4, "textDocument/hover", {"position": "here"}),
        b"{not json",
        notification("textDocument/didOpen", 7),
        notification("textDocument/didChange", change),
        notification("$/cancelRequest", {"id": 3}),
        notification("textDocument/didOpen", {"textDocument": text}),
        hover(5, "untitled:closed", 0, 0),
        hover(6, URI, 99, 99),
        hover(7, URI, 1, 6),
        hover(8, URI, 1, 1),
        request(9, "shutdown"),
        hover(10, URI, 0, 0),
        notification("exit"),
    )
    assert status == 0
    assert answers.pop(0)["serverInfo"]["name"] == "mrflow"
    assert "len(" in answers.pop(8)["contents"]["value"]
    assert answers == {
        1: -32002,
        2: -32600,
        3: -32601,
        4: -32602,
        5: None,
        6: None,
        7: None,
        9: None,
        10: -32600,
    }

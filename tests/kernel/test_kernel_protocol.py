"""Each kind of request, with its options."""

import pytest
import zmq
from kernel_client import PATIENCE


def test_the_info_names_the_kernel_on_both_channels(kernel):
    info = kernel.ask("kernel_info")
    assert (info["implementation"], info["language_info"]["name"]) == ("sporeling", "python")
    assert kernel.ask("kernel_info", "control") == info


def test_a_cell_has_one_number_in_all_its_messages(kernel):
    before = kernel.run("0").reply["execution_count"]
    answer = kernel.run("6 * 7")
    parts = [*answer.of("execute_input"), *answer.of("execute_result"), answer.reply]
    assert [part["execution_count"] for part in parts] == [before + 1] * 3
    assert kernel.run(f"Out[{before + 1}]").value == "42"


def test_a_silent_cell_runs_unseen_and_uncounted(kernel):
    before = kernel.run("0").reply["execution_count"]
    answer = kernel.run("quiet = 5; quiet", silent=True)
    assert (answer.messages, answer.reply["execution_count"]) == ([], before)
    assert kernel.run("quiet").value == "5"


def test_a_cell_can_stay_out_of_the_history(kernel):
    before = kernel.run("'kept'").reply["execution_count"]
    answer = kernel.run("'passing'", store_history=False)
    assert (answer.value, answer.reply["execution_count"]) == ("'passing'", before)
    assert kernel.ask("history", hist_access_type="tail", n=1)["history"][0][2] == "'kept'"


def test_user_expressions_succeed_and_fail_one_by_one(kernel):
    answer = kernel.run("n = 4", user_expressions={"good": "n * 2", "bad": "1 / 0"})
    good, bad = (answer.reply["user_expressions"][name] for name in ("good", "bad"))
    assert good == {"status": "ok", "data": {"text/plain": "8"}, "metadata": {}}
    assert (bad["status"], bad["ename"]) == ("error", "ZeroDivisionError")
    assert (answer.reply["status"], answer.kinds) == ("ok", [])


@pytest.mark.parametrize(("stop", "fate"), [(True, "aborted"), (False, "ok")])
def test_an_error_aborts_the_queued_cells_unless_told_not_to(kernel, stop, fate):
    failing = kernel.start("ran = []; input(); 1 / 0", stop_on_error=stop)
    queued = [
        kernel.start("ran.append(1)"),
        kernel.client.kernel_info(),
        kernel.start("ran += [2]"),
    ]
    kernel.client.get_stdin_msg(timeout=PATIENCE)
    kernel.client.input("")
    replies = [kernel.answer(request).reply for request in (failing, *queued)]
    assert [reply["status"] for reply in replies] == ["error", fate, "ok", fate]
    assert ("execution_count" in replies[1]) != stop
    assert kernel.run("ran").value == ("[]" if stop else "[1, 2]")


def test_cursors_count_code_points(kernel):
    kernel.run("größe_total = 1")
    code = "'🍄🍄' and größe_t + 1"
    reply = kernel.ask("complete", code=code, cursor_pos=code.index(" +"))
    assert reply["matches"] == ["größe_total"]
    assert code[reply["cursor_start"] : reply["cursor_end"]] == "größe_t"
    code = "'🍄🍄🍄🍄', len, zip"
    help = kernel.ask("inspect", code=code, cursor_pos=code.index(", zip"))
    assert "number of items" in help["data"]["text/plain"]


def test_inspection_gives_the_source_on_request(kernel):
    kernel.run("def twice(x):\n    'Doubles.'\n    return x + x")
    brief, full = (kernel.ask("inspect", code="twice", detail_level=level) for level in (0, 1))
    assert "Doubles." in brief["data"]["text/plain"]
    assert ["return" in reply["data"]["text/plain"] for reply in (brief, full)] == [False, True]
    assert kernel.ask("inspect", code="no_such_name", cursor_pos=99)["found"] is False


def test_an_open_block_comes_with_its_indentation(kernel):
    reply = kernel.ask("is_complete", code="for i in x:\n    if i:")
    assert reply == {"status": "incomplete", "indent": " " * 8}


def test_history_by_range_and_pattern(kernel):
    first = kernel.run("100 + 1").reply["execution_count"]
    for code in ("%pwd", "100 + 1"):
        kernel.run(code)

    def history(kind, **options):
        return [
            row[2] for row in kernel.ask("history", hist_access_type=kind, **options)["history"]
        ]

    assert history("range", start=first, stop=first + 1, output=True) == [["100 + 1", "101"]]
    assert "run_line_magic" in history("range", start=first + 1, raw=False)[0]
    assert history("search", pattern="100 +*") == ["100 + 1"] * 2
    assert history("search", pattern="100 +*", unique=True) == ["100 + 1"]


@pytest.mark.parametrize(("call", "secret"), [("input", False), ("getpass.getpass", True)])
def test_input_is_asked_of_the_client(kernel, call, secret):
    request = kernel.start(f"import getpass; {call}('Name? ')")
    question = kernel.client.get_stdin_msg(timeout=PATIENCE)
    assert question["content"] == {"prompt": "Name? ", "password": secret}
    kernel.client.input("Åsa")
    assert kernel.answer(request).value == "'Åsa'"


def test_input_can_be_refused_ended_and_interrupted(kernel):
    assert kernel.run("input()", allow_stdin=False).reply["ename"] == "StdinNotImplementedError"
    ends = {"EOFError": lambda: kernel.client.input("\x04")}
    for error, end in (ends | {"KeyboardInterrupt": kernel.manager.interrupt_kernel}).items():
        request = kernel.start("input()")
        kernel.client.get_stdin_msg(timeout=PATIENCE)
        end()
        assert kernel.answer(request).reply["ename"] == error


def test_displays_update_and_clear_in_order_with_text(kernel):
    answer = kernel.run("""
        from IPython.display import HTML, clear_output
        print("before")
        handle = display(HTML("<i>1</i>"), display_id="curve")
        handle.update(HTML("<i>2</i>"))
        clear_output(wait=True)
        print("after")
    """)
    assert answer.kinds == [
        "stream",
        "display_data",
        "update_display_data",
        "clear_output",
        "stream",
    ]
    (update,) = answer.of("update_display_data")
    assert update["data"]["text/html"] == "<i>2</i>"
    assert (
        update["transient"] == answer.of("display_data")[0]["transient"] == {"display_id": "curve"}
    )
    assert answer.of("clear_output") == [{"wait": True}]


def test_display_data_keeps_its_order_and_becomes_strict_json(kernel):
    (shown,) = kernel.run("""
        import numpy as np
        value = {"z": 10**30, "a": [float("nan"), np.int8(3), np.ones(1), np.True_]}
        display({"application/json": value, "image/png": b"\\x89PNG"}, raw=True)
    """).of("display_data")
    value = shown["data"]["application/json"]
    assert list(value.items()) == [("z", 10**30), ("a", ["nan", 3, [1.0], True])]
    assert shown["data"]["image/png"] == "iVBORw=="


def test_next_input_comes_as_a_payload(kernel):
    (payload,) = kernel.run("get_ipython().set_next_input('x = 1')").reply["payload"]
    assert payload == {"source": "set_next_input", "text": "x = 1", "replace": False}


def test_comms_carry_binary_buffers_both_ways(kernel):
    kernel.run("""
        import comm
        def opened(channel, message):
            channel.on_msg(lambda m: channel.send(m["content"]["data"], {"m": 1},
                                                  [b[::-1] for b in m["buffers"]]))
            channel.on_close(lambda m: print("closed"))
        comm.get_comm_manager().register_target("mirror", opened)
    """)
    kernel.send("comm_open", {"comm_id": "c1", "target_name": "mirror", "data": {}})
    assert kernel.ask("comm_info", target_name="mirror")["comms"] == {
        "c1": {"target_name": "mirror"}
    }
    assert kernel.ask("comm_info", target_name="other")["comms"] == {}

    content = {"comm_id": "c1", "data": {"n": 1}}
    (echo,) = kernel.outputs(kernel.send("comm_msg", content, buffers=[b"\x00\x01\xff", b""]))
    assert (echo["content"], echo["metadata"]) == (content, {"m": 1})
    assert [bytes(buffer) for buffer in echo["buffers"]] == [b"\xff\x01\x00", b""]

    (printed,) = kernel.outputs(kernel.send("comm_close", {"comm_id": "c1"}))
    assert printed["content"]["text"] == "closed\n"
    assert kernel.ask("comm_info")["comms"] == {}


def test_a_comm_to_an_unknown_target_is_closed(kernel):
    request = kernel.send("comm_open", {"comm_id": "c2", "target_name": "nobody", "data": {}})
    assert kernel.published(request, "comm_close")["comm_id"] == "c2"
    assert kernel.ask("comm_info", target_name="nobody")["comms"] == {}


def test_control_and_heartbeat_answer_while_native_code_holds_the_gil(kernel):
    request = kernel.start_and_wait("import ctypes; print('started'); ctypes.PyDLL(None).pause()")
    with kernel.manager.connect_hb() as heart:
        heart.send(b"ping")
        assert heart.poll(PATIENCE * 1000, zmq.POLLIN) and heart.recv() == b"ping"
    assert kernel.ask("kernel_info", "control")["status"] == "ok"
    assert kernel.ask("interrupt", "control") == {"status": "ok"}
    assert kernel.reply(request)["ename"] == "KeyboardInterrupt"


def test_a_second_client_sees_the_output_but_not_the_reply(kernel):
    other = kernel.manager.client(session=kernel.manager.session.clone())
    other.session.session = "another"
    other.start_channels()
    try:
        other.wait_for_ready(PATIENCE)
        request = other.execute("print('from afar')")
        assert kernel.published(request, "stream")["text"] == "from afar\n"
        assert kernel.run("1").value == "1"
        replies = iter(lambda: other.get_shell_msg(timeout=PATIENCE), None)
        assert (
            next(r for r in replies if r["msg_type"] == "execute_reply")["parent_header"]["msg_id"]
            == request
        )
    finally:
        other.stop_channels()

"""Pieces of scripts for the fake GPU. Call number N starts N microseconds into the program."""

from recording import line

# From cupti_runtime_cbid.h.
LAUNCH, SYNCHRONIZE, FREE, EVENT_QUERY = 211, 165, 22, 138


def launch(number, name, finished=True, **fields):
    start = 1000 * number
    end = dict(end=start + 700) if finished else {}
    return [line("kernel", name=name, correlation=number, stream=7, start=start + 500, **end, **fields),
            line("runtime", cbid=LAUNCH, correlation=number, start=start, end=start + 100)]


def enter(number, cbid=SYNCHRONIZE):
    return line("enter", cbid=cbid, correlation=number)


def leave(number, cbid=SYNCHRONIZE):
    return line("leave", cbid=cbid, correlation=number, start=1000 * number, end=1000 * number + 900)


def wait(number, cbid=SYNCHRONIZE):
    return [enter(number, cbid), leave(number, cbid)]

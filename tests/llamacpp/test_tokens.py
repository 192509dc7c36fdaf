"""Tokenising and sampling, in this process."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagegloss.engines.llamacpp import native
from pagegloss.engines.llamacpp.prompts import Prompts
from pagegloss.engines.llamacpp.sampling import Sampler, shortlist
from pagegloss.engines.llamacpp.work import Generation
from tests.llamacpp.reference import alone, ask

pytestmark = pytest.mark.real
MARKUP = ["<|im_end|>", "<|im_start|>", "<think>", "</think>", "<turn|>", "<|turn>", "<bos>", "<|channel>"]


@pytest.fixture(scope="module")
def model(small_model):
    native.start(verbose=False)
    return native.Model(small_model, 0)


def test_messages_are_plain_text_and_otherwise_tokenised_as_llama_cpp_does(generated_model):
    model = native.Model(generated_model, 0)
    prompts = Prompts(model)
    with alone(generated_model) as reference:
        for text in ["  Two\n\n\tlines <b>x</b> a<b \n", "马尔可夫 决策 ∑ 🙂", "nul\0byte"]:
            assert prompts.chat(ask(text).messages, []) == reference.prompt(ask(text))

    def markup(tokens):
        return [token for token in tokens if model.markup(token)]

    frame = markup(prompts.chat(ask("x").messages, []))
    assert len(frame) >= 5

    @given(st.lists(st.sampled_from([*MARKUP, "<", "|>", "a b", "é"]), min_size=1, max_size=8).map("".join))
    def check(text):
        tokens = prompts.chat(ask(text, system=text).messages, [])
        assert markup(tokens) == frame
        assert text.encode() in b"".join(map(model.piece, tokens))

    check()


def certain_of(model, *tokens):
    logits = np.zeros(model.n_vocab, np.float32)
    logits[list(tokens)] = np.arange(len(tokens), 0, -1) * 50
    return logits


def test_a_character_that_spans_tokens_is_streamed_whole(model):
    text = "熵 🙂 ∀x"
    tokens = model.tokenize(text, special=False)
    work = Generation(model, ask("", max_tokens=99), [1], 0, None)
    pieces = [work.take(work.sequences[0], 0, certain_of(model, token))[0] for token in tokens]
    assert "" in pieces and "".join(pieces) == text


@given(st.integers(0, 1000), st.sampled_from([300, 5000, 151_936]))
def test_the_shortlist_holds_the_likeliest_tokens(seed, size):
    logits = np.random.default_rng(seed).standard_normal(size, np.float32)
    found = shortlist(logits, 104)
    assert set(np.argpartition(logits, -104)[-104:]) <= set(found) and len(found) <= 300


def test_a_seed_repeats_its_draws_and_another_does_not(model):
    logits = np.random.default_rng(0).standard_normal(model.n_vocab, np.float32)

    def draws(seed):
        sampler = Sampler(model, ask("", temperature=1.0, seed=seed))
        return [sampler.sample(logits) for _ in range(30)]

    assert draws(-1) == draws(-1) != draws(2)
    assert set(draws(2)) <= set(np.argsort(logits)[-40:])


def test_the_penalty_turns_a_greedy_reply_from_a_repeat(model):
    sampler = Sampler(model, ask("", repeat_penalty=3.0))
    assert [sampler.sample(certain_of(model, 500, 600)) for _ in range(2)] == [500, 600]


def test_the_grammar_keeps_raw_line_breaks_out_of_strings(model):
    sampler = Sampler(model, ask("", json_schema={"type": "string"}))
    (quote,), (newline,), (word,) = (model.tokenize(text, False) for text in ('"', "\n", "cat"))
    wishes = [(word, quote), (newline, word), (model.eos, quote)]
    assert (
        json.loads(b"".join(model.piece(sampler.sample(certain_of(model, *wish))) for wish in wishes))
        == "cat"
    )

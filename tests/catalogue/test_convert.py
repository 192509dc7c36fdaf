import gguf
import numpy as np
import pytest

from pagegloss.engines.catalogue.quantize import quantize_q4_0

Q4_0 = gguf.GGMLQuantizationType.Q4_0


def test_the_searched_scale_is_closer_than_the_stock_one():
    weights = np.random.default_rng(0).standard_normal((300, 576), np.float32)
    weights[0] = 0
    ours, stock = (gguf.dequantize(q, Q4_0) for q in (quantize_q4_0(weights), gguf.quantize(weights, Q4_0)))
    assert np.mean((ours - weights) ** 2) < 0.95 * np.mean((stock - weights) ** 2)
    assert not ours[0].any()


@pytest.mark.real
def test_the_converted_model_tokenises_answers_and_stops(small_model):
    from llama_cpp import Llama

    model = Llama(str(small_model), verbose=False, n_threads=1, n_threads_batch=1)
    text = "Über 2027 年 x²\n\n  done"
    assert model.detokenize(model.tokenize(text.encode())).decode() == text
    assert len(model.tokenize(b"2027")) == 4
    assert model.tokenize(b"<|im_start|><|im_end|>", special=True) == [1, 2]
    # Copying from far back fails at once if the rotary rows are in the wrong order.
    line = "The plum violin sank quietly in harbour 83 last spring."
    copied = model(f"{line}\n{line}\nThe plum", max_tokens=12, temperature=0)["choices"][0]["text"]
    assert copied.startswith(" violin sank quietly in harbour 83")
    question = [{"role": "user", "content": "What is the capital of France?"}]
    [choice] = model.create_chat_completion(question, max_tokens=100, temperature=0)["choices"]
    assert "Paris" in choice["message"]["content"] and choice["finish_reason"] == "stop"

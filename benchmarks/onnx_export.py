"""python -m benchmarks.onnx_export NAME FOLDER: a checkpoint as ONNX Runtime runs it fastest.

That is with fused attention, normalisation and GELU, and per-channel dynamic int8.
"""

import sys
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

INPUTS = ["input_ids", "attention_mask"]


def export(name: str, folder: Path) -> None:
    plain, fused = folder / "plain.onnx", folder / "fused.onnx"
    model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    sample = tokenizer(["a short text", "a text that is longer"], padding=True, return_tensors="pt")
    torch.onnx.export(
        model.eval(),
        tuple(sample[each] for each in INPUTS),
        plain,
        input_names=INPUTS,
        output_names=["logits"],
        dynamic_axes={each: {0: "batch", 1: "tokens"} for each in INPUTS},
        opset_version=17,
        dynamo=False,
    )
    config = model.config
    optimized = optimize_model(str(plain), "bert", config.num_attention_heads, config.hidden_size)
    if optimized.get_fused_operator_statistics()["Attention"] != config.num_hidden_layers:
        raise SystemExit("ONNX Runtime did not fuse the attention, so the race would be unfair.")
    optimized.save_model_to_file(str(fused))
    quantize_dynamic(
        fused,
        folder / "int8.onnx",
        per_channel=True,
        # Seven bits: with eight, its AVX2 kernel saturates and answers by chance.
        reduce_range=True,
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))

"""SAC's whole learning state as plain tensors, and the actor out of someone's Stable-Baselines3 zip."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import torch
from stable_baselines3 import SAC

from darkwake.agents.policy import Policy
from darkwake.files import InputError, new_file
from darkwake.files.tensors import pack_tensors, read_tensors

_RETURN_STATISTICS = "mean", "var", "count"


def policy_of(model: SAC) -> Policy:
    return Policy({name: tensor.cpu().numpy().copy() for name, tensor in model.actor.state_dict().items()})


def _optimisers(model: SAC) -> dict[str, torch.optim.Optimizer]:
    assert model.ent_coef_optimizer is not None
    return {"actor": model.actor.optimizer, "critic": model.critic.optimizer, "entropy": model.ent_coef_optimizer}


def save_checkpoint(model: SAC, path: Path) -> None:
    """The replay buffer is left out: the policy refills it faster than a disk would."""
    assert model.log_ent_coef is not None
    tensors = {f"policy/{name}": tensor for name, tensor in model.policy.state_dict().items()}
    tensors |= {"steps": torch.tensor(model.num_timesteps), "log_entropy_weight": model.log_ent_coef}
    for owner, optimiser in _optimisers(model).items():
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"adam/{owner}/{index}/{name}": tensor for name, tensor in state.items()}
    if normaliser := model.get_vec_normalize_env():
        tensors |= {f"returns/{name}": torch.tensor(getattr(normaliser.ret_rms, name)) for name in _RETURN_STATISTICS}
    with new_file(path, overwrite=True) as scratch:
        scratch.write_bytes(pack_tensors({name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}))


def _under(tensors: dict[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def read_checkpoint(path: Path) -> dict[str, torch.Tensor]:
    try:
        return {name: torch.tensor(values) for name, values in read_tensors(path).items()}
    except ValueError:
        raise InputError(f"{path} is damaged, so training can't go on from it. Delete it.") from None


def load_checkpoint(model: SAC, path: Path) -> int:
    """Put a checkpoint into a model of the same recipe, and give the steps that it had done."""
    assert model.log_ent_coef is not None
    tensors = read_checkpoint(path)
    try:
        model.policy.load_state_dict(_under(tensors, "policy/"))
        model.log_ent_coef.data.copy_(tensors["log_entropy_weight"])
    except (RuntimeError, KeyError):
        raise InputError(f"{path} is from another recipe. Delete it to train that policy afresh.") from None
    for owner, optimiser in _optimisers(model).items():
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in _under(tensors, f"adam/{owner}/").items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    if normaliser := model.get_vec_normalize_env():
        for name, tensor in _under(tensors, "returns/").items():
            setattr(normaliser.ret_rms, name, tensor.numpy())
    return int(tensors["steps"])


def read_sb3_zip(path: Path) -> Policy:
    """`SAC.load` would unpickle the zip. This reads its tensors, and the plain text of its settings."""
    try:
        with zipfile.ZipFile(path) as archive:
            tensors = torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu", weights_only=True)
            activation = str(json.loads(archive.read("data")).get("policy_kwargs", {}).get("activation_fn", "ReLU"))
        if activation.rstrip("'>").rpartition(".")[2] != "ReLU":
            raise InputError(f"its layers are {activation}, and only ReLU is supported")
        return Policy({name: tensor.float().numpy() for name, tensor in _under(tensors, "actor.").items()})
    except pickle.UnpicklingError:
        cause = "its policy.pth holds more than tensors"
    except (OSError, zipfile.BadZipFile, KeyError, RuntimeError, ValueError, AttributeError) as error:
        cause = str(error)
    raise InputError(f"{path} can't be imported: {cause}. Give the zip that `SAC.save` wrote for an MlpPolicy.")

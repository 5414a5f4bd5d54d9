"""Uploading a folder to the Hub in one commit."""

from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, get_token

from .errors import InputError, explaining


def require_token(token: str | None) -> str:
    """The given token, or the one that the user is logged in with."""
    if found := (token if isinstance(token, str) else get_token()):
        return found
    raise InputError("No Hugging Face token. Run `hf auth login`, or set HF_TOKEN to a token with write access.")


def open_repository(repo_id: str, private: bool | None, token: str | None, repo_type: str = "model") -> str:
    """Create the repository if it is missing, and return its full id. Only `private=False` lets it be public."""
    api, private = HfApi(token=require_token(token)), private is not False
    with explaining(f"Could not open {repo_id} on the Hub", "Check the name, and that your token may write there."):
        sdk = "gradio" if repo_type == "space" else None
        repo_id = api.create_repo(repo_id, private=private, repo_type=repo_type, space_sdk=sdk, exist_ok=True).repo_id
        is_private = api.repo_info(repo_id, repo_type=repo_type).private
    if private and not is_private:
        raise InputError(f"{repo_id} exists and is public. To publish there, pass --public (private=False in Python).")
    if is_private and not private:
        raise InputError(f"{repo_id} exists and is private. Change that in its settings, or push it as private.")
    return repo_id


def upload(
    folder: Path, repo_id: str, private: bool | None, token: str | None, repo_type: str = "model", **commit: Any
) -> Any:
    """Commit every file of `folder`. `commit` holds further arguments of `HfApi.create_commit`."""
    repo_id = open_repository(repo_id, private, token, repo_type)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    operations = [CommitOperationAdd(path.relative_to(folder).as_posix(), path) for path in files]
    commit["commit_message"] = commit.get("commit_message") or "Upload with demux-memo"
    with explaining(f"The upload to {repo_id} failed", "The repository is unchanged. Run the same command again."):
        return HfApi(token=token).create_commit(repo_id, operations, repo_type=repo_type, **commit)

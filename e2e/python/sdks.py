"""Makes calls with the official Python SDKs."""

from typing import Any

import anthropic
import httpx2
import openai

from jobs import Job, Result, serve


def dump(model: openai.BaseModel | anthropic.BaseModel) -> object:
    return model.model_dump(mode="json", warnings=False)


def call_openai(job: Job, options: dict[str, Any]) -> Result:
    client = (
        openai.AzureOpenAI(azure_endpoint=job.url, api_version="2024-10-21", **options)
        if job.azure
        else openai.OpenAI(base_url=f"{job.url}/v1", **options)
    )
    match job.api, job.stream:
        case "embeddings", _:
            return Result(dump(client.embeddings.create(**job.params)))
        case "chat", False:
            return Result(dump(client.chat.completions.create(**job.params)))
        case "chat", True:
            with client.chat.completions.stream(**job.params) as chunks:
                return Result(dump(chunks.get_final_completion()))
        case _, False:
            return Result(dump(client.responses.create(**job.params)))
        case _:
            with client.responses.stream(**job.params) as events:
                deltas = "".join(getattr(event, "delta", "") for event in events)
                return Result(dump(events.get_final_response()), deltas)


def call_anthropic(job: Job, options: dict[str, Any]) -> Result:
    messages = anthropic.Anthropic(base_url=job.url, **options).messages
    if not job.stream:
        return Result(dump(messages.create(**job.params)))
    with messages.stream(**job.params) as events:
        return Result(dump(events.get_final_message()))


def run(job: Job) -> Result:
    replies: list[httpx2.Response] = []
    with httpx2.Client(event_hooks={"response": [replies.append]}, timeout=120) as http:
        call = call_anthropic if job.api == "anthropic" else call_openai
        options = {"api_key": job.key, "default_headers": job.headers}
        result = call(job, {**options, "http_client": http, "max_retries": 0})
    result.status = replies[-1].headers.get("cache-status", "")
    return result


if __name__ == "__main__":
    serve(run)

"""Runs a tool-using loop in an agent framework, told only the base URL and key.

The job's params name the framework, the question and what the weather is.
"""

import asyncio
from collections.abc import Callable

import agents
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI
from pydantic import SecretStr

from jobs import Job, Result, serve

INSTRUCTIONS = "You report the weather."

Tool = Callable[[str], str]


async def run_agents(job: Job, tool: Tool) -> str:
    agents.set_tracing_disabled(True)
    agents.set_default_openai_api("chat_completions" if job.api == "chat" else "responses")
    agent = agents.Agent(
        name="Forecaster",
        model="gpt-4o",
        instructions=INSTRUCTIONS,
        tools=[agents.function_tool(tool)],
    )
    async with AsyncOpenAI(base_url=f"{job.url}/v1", api_key=job.key) as client:
        agents.set_default_openai_client(client, use_for_tracing=False)
        if not job.stream:
            return str((await agents.Runner.run(agent, job.params["question"])).final_output)
        run = agents.Runner.run_streamed(agent, job.params["question"])
        async for _ in run.stream_events():
            pass
        return str(run.final_output)


def langchain_model(job: Job) -> BaseChatModel:
    key = SecretStr(job.key)
    if job.api == "anthropic":
        return ChatAnthropic(
            model_name="claude-haiku-4-5",
            base_url=job.url,
            api_key=key,
            streaming=job.stream,
            timeout=None,
            stop=None,
        )
    return ChatOpenAI(
        model="gpt-4o",
        base_url=f"{job.url}/v1",
        api_key=key,
        streaming=job.stream,
        use_responses_api=job.api == "responses",
    )


def run_langchain(job: Job, tool: Tool) -> str:
    agent = create_agent(langchain_model(job), [tool], system_prompt=INSTRUCTIONS)
    state = agent.invoke({"messages": [{"role": "user", "content": job.params["question"]}]})
    return str(state["messages"][-1].text)


def run(job: Job) -> Result:
    def get_weather(city: str) -> str:
        """Returns the weather in a city."""
        return f"{job.params['weather']} in {city}"

    if job.params["framework"] == "agents":
        return Result(asyncio.run(run_agents(job, get_weather)))
    return Result(run_langchain(job, get_weather))


if __name__ == "__main__":
    serve(run)

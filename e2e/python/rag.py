"""Answers a question with a framework's RAG pipeline and its stock prompt.

The job's params name the pipeline, the question and the passages that its
retriever finds.
"""

from collections.abc import Callable

from langchain_classic.chains import RetrievalQA
from langchain_classic.chains.question_answering.stuff_prompt import CHAT_PROMPT, PROMPT
from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.prompts import BasePromptTemplate
from langchain_core.retrievers import BaseRetriever as LangChainBaseRetriever
from llama_index.core import QueryBundle, Settings
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.query_engine import CitationQueryEngine, RetrieverQueryEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai import OpenAI

from frameworks import langchain_model
from jobs import Job, Result, serve

Settings.tokenizer = str.split  # any other would be downloaded


class LlamaIndexRetriever(BaseRetriever):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.nodes = [
            TextNode(text=passage["text"], metadata={"file_path": f"/help/{passage['title']}.md"})
            for passage in job.params["passages"]
        ]

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [NodeWithScore(node=node, score=1 / (i + 1)) for i, node in enumerate(self.nodes)]


class LangChainRetriever(LangChainBaseRetriever):
    documents: list[Document]

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        return self.documents


def llamaindex_model(job: Job) -> OpenAI:
    return OpenAI(model="gpt-4o", api_base=f"{job.url}/v1", api_key=job.key, max_retries=0)


def query_engine(job: Job, question: str) -> object:
    engine = RetrieverQueryEngine.from_args(LlamaIndexRetriever(job), llm=llamaindex_model(job))
    return engine.query(question)


def citation_engine(job: Job, question: str) -> object:
    splitter = TokenTextSplitter(tokenizer=str.split)
    engine = CitationQueryEngine(
        LlamaIndexRetriever(job), llm=llamaindex_model(job), text_splitter=splitter
    )
    return engine.query(question)


def context_chat(job: Job, question: str) -> object:
    engine = ContextChatEngine.from_defaults(LlamaIndexRetriever(job), llm=llamaindex_model(job))
    return engine.chat(question)


def condense_chat(job: Job, question: str) -> object:
    engine = CondensePlusContextChatEngine.from_defaults(
        LlamaIndexRetriever(job), llm=llamaindex_model(job)
    )
    return engine.chat(question)


def retrieval_qa(job: Job, question: str, prompt: BasePromptTemplate[str]) -> object:
    documents = [Document(passage["text"]) for passage in job.params["passages"]]
    chain = RetrievalQA.from_chain_type(
        langchain_model(job),
        retriever=LangChainRetriever(documents=documents),
        chain_type_kwargs={"prompt": prompt},
    )
    return chain.invoke({"query": question})["result"]


PIPELINES: dict[str, Callable[[Job, str], object]] = {
    "llamaindex-query": query_engine,
    "llamaindex-citation": citation_engine,
    "llamaindex-context": context_chat,
    "llamaindex-condense": condense_chat,
    "langchain-system": lambda job, question: retrieval_qa(job, question, CHAT_PROMPT),
    "langchain-user": lambda job, question: retrieval_qa(job, question, PROMPT),
}


def run(job: Job) -> Result:
    return Result(str(PIPELINES[job.params["pipeline"]](job, job.params["question"])))


if __name__ == "__main__":
    serve(run)

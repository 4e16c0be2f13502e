// Makes calls with the official Node SDKs: a job on each line of standard
// input, its result on a line of standard output. driver_test.go defines both.
import { createInterface } from "node:readline";

import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { AzureOpenAI } from "openai";

/**
 * @typedef {object} Job
 * @property {string} url
 * @property {string} api
 * @property {boolean} stream
 * @property {boolean} azure
 * @property {string} key
 * @property {Record<string, string>} headers
 * @property {any} params
 *
 * @typedef {{final: unknown, deltas?: string}} Built
 * @typedef {{apiKey: string, defaultHeaders: Record<string, string>, maxRetries: number, fetch: typeof fetch}} Options
 */

/**
 * The accumulator keeps only the last piece of a field that OpenAI does not
 * send, so reasoning is joined here, as an application would have to.
 * @type {(client: OpenAI, params: any) => Promise<unknown>}
 */
async function streamChat(client, params) {
  const chunks = client.chat.completions.stream(params);
  let reasoning = "";
  for await (const chunk of chunks) {
    const delta = chunk.choices[0]?.delta ?? {};
    reasoning += "reasoning_content" in delta ? delta.reasoning_content : "";
  }
  const final = await chunks.finalChatCompletion();
  if (reasoning) {
    Object.assign(final.choices[0].message, { reasoning_content: reasoning });
  }
  return final;
}

/** @type {(job: Job, options: Options) => Promise<Built>} */
async function callOpenAI({ url, api, stream, azure, params }, options) {
  const client = azure
    ? new AzureOpenAI({ ...options, endpoint: url, apiVersion: "2024-10-21" })
    : new OpenAI({ ...options, baseURL: `${url}/v1` });
  if (api === "embeddings") {
    return { final: await client.embeddings.create(params) };
  }
  if (api === "chat") {
    return { final: await (stream ? streamChat(client, params) : client.chat.completions.create(params)) };
  }
  if (!stream) {
    return { final: await client.responses.create(params) };
  }
  const events = client.responses.stream(params);
  let deltas = "";
  for await (const event of events) {
    deltas += "delta" in event ? event.delta : "";
  }
  return { final: await events.finalResponse(), deltas };
}

/** @type {(job: Job, options: Options) => Promise<Built>} */
async function callAnthropic({ url, stream, params }, options) {
  const { messages } = new Anthropic({ ...options, baseURL: url });
  return { final: await (stream ? messages.stream(params).finalMessage() : messages.create(params)) };
}

/** @param {Job} job */
async function run(job) {
  let status = "";
  const call = job.api === "anthropic" ? callAnthropic : callOpenAI;
  const built = await call(job, {
    apiKey: job.key,
    defaultHeaders: job.headers,
    maxRetries: 0,
    fetch: async (input, init) => {
      const response = await fetch(input, init);
      status = response.headers.get("cache-status") ?? "";
      return response;
    },
  });
  return { ...built, status };
}

for await (const line of createInterface({ input: process.stdin })) {
  const result = await run(JSON.parse(line)).catch((error) => ({ error: String(error.stack) }));
  console.log(JSON.stringify(result));
}

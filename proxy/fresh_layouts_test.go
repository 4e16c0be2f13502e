package proxy_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/internal/fake"
)

// promptLayout is how one application writes passages into a request. In system
// and user, {passages} and {question} are filled in. In item, {text} is the
// passage, {json} the same as a JSON string, {n} its place and {file} a name
// that is made of its first words.
type promptLayout struct{ name, system, user, item, between string }

const shopPrompt = "You are the support assistant of a music shop."

var promptLayouts = []promptLayout{
	{"llamaindex", shopPrompt, "Context information is below.\n---------------------\n{passages}\n---------------------\nGiven the context information and not prior knowledge, answer the query.\nQuery: {question}\nAnswer: ", "file_path: /data/{file}\n\n{text}", "\n\n"},
	{"llamaindex chat", "Use the context information below to assist the user.\n--------------------\n{passages}\n--------------------\n", "{question}", "{text}", "\n\n"},
	{"llamaindex citations", "", "Please provide an answer based solely on the provided sources. Below are several numbered sources of information:\n------\n{passages}\n------\nQuery: {question}\nAnswer: ", "Source {n}:\n{text}\n", "\n"},
	{"langchain hub", "", "You are an assistant for question-answering tasks. Use the following pieces of retrieved context to answer the question.\nQuestion: {question} \nContext: {passages} \nAnswer:", "{text}", "\n\n"},
	{"langchain system", "Use the following pieces of context to answer the user's question.\n----------------\n{passages}", "{question}", "{text}", "\n\n"},
	{"langchain completion", "", "Use the following pieces of context to answer the question at the end. If you don't know the answer, just say that you don't know.\n\n{passages}\n\nQuestion: {question}\nHelpful Answer:", "{text}", "\n\n"},
	{"langchain one element", "Answer any use questions based solely on the context below:\n\n<context>\n{passages}\n</context>", "{question}", "{text}", "\n\n"},
	{"langchain document list", "", "Answer the question based only on the following context:\n[{passages}]\n\nQuestion: {question}\n", "Document(metadata={'source': '{file}'}, page_content='{text}')", ", "},
	{"haystack", "", "\nGiven the following information, answer the question.\n\nContext:\n{passages}\n\nQuestion: {question}\nAnswer:\n", "\n    {text}\n", ""},
	{"haystack documents", "", "Given these documents, answer the question.\nDocuments:\n{passages}\nQuestion: {question}\nAnswer:", "    {text}", "\n"},
	{"open webui", "### Task:\nRespond to the user query using the provided context, with inline citations in the format [id].\n\n<context>\n{passages}\n</context>\n\n<user_query>\n{question}\n</user_query>\n", "{question}", `<source id="{n}" name="{file}">{text}</source>`, "\n"},
	{"spring ai", "", "{question}\n\nContext information is below, surrounded by ---------------------\n\n---------------------\n{passages}\n---------------------\n\nGiven the context and provided history information and not prior knowledge,\nreply to the user comment.\n", "{text}", "\n"},
	{"dify", "Use the following context as your learned knowledge, inside <context></context> XML tags.\n\n<context>\n{passages}\n</context>\n\nWhen answer to user:\n- If you don't know, just say that you don't know.\n", "{question}", "{text}", "\n"},
	{"langchain4j", shopPrompt, "{question}\n\nAnswer using the following information:\n{passages}", "{text}", "\n\n"},
	{"anythingllm", shopPrompt + "\nContext:\n{passages}", "{question}", "[CONTEXT {n}]:\n{text}\n[END CONTEXT {n}]", "\n\n"},
	{"vercel", shopPrompt + "\nSTART CONTEXT BLOCK\n{passages}\nEND OF CONTEXT BLOCK\nTake the context block into account.", "{question}", "{text}", "\n"},
	{"label", shopPrompt + "\n\nContext:\n{passages}", "{question}", "{text}", "\n\n"},
	{"label and rules between", shopPrompt, "Context:\n{passages}\n\n---\n\nQuestion: {question}", "{text}", "\n\n---\n\n"},
	{"label and bullets", shopPrompt + "\n\nRelevant documents:\n{passages}\n\nBe brief.", "{question}", "- {text}", "\n"},
	{"label and quotes", shopPrompt, "Context:\n\"\"\"\n{passages}\n\"\"\"\n\nQuestion: {question}", "{text}", "\n\n"},
	{"label and windows line ends", shopPrompt + "\r\n\r\nContext:\r\n{passages}\r\n", "{question}", "{text}", "\r\n\r\n"},
	{"nested xml", shopPrompt, "<documents>\n{passages}\n</documents>\n\n{question}", "<document index=\"{n}\">\n<source>{file}</source>\n<document_content>\n{text}\n</document_content>\n</document>", "\n"},
	{"custom xml", shopPrompt + "\n<knowledge_base>\n{passages}\n</knowledge_base>", "{question}", `<article file="{file}">{text}</article>`, "\n"},
	{"scored xml", shopPrompt + "\n{passages}", "{question}", `<chunk source="{file}" score="0.8{n}">{text}</chunk>`, "\n"},
	{"brackets", shopPrompt + "\n\nSources:\n{passages}", "{question}", "[{n}] {text}", "\n"},
	{"numbered list", shopPrompt, "Search results:\n{passages}\n\nQuestion: {question}", "{n}. {text}", "\n"},
	{"file names", shopPrompt, "{question}\n\nSources:\n{passages}", "{file}: {text}", "\n"},
	{"markdown", shopPrompt + "\n\n## Context\n\n{passages}\n\n## Rules\n\nBe brief.", "{question}", "### {file}\n{text}", "\n\n"},
	{"json", shopPrompt + "\n\nContext:\n[{passages}]", "{question}", `{"source":"{file}","text":{json}}`, ","},
	{"indented json", shopPrompt, "Context:\n```json\n[\n{passages}\n]\n```\n\nQuestion: {question}", "  {\n    \"source\": \"{file}\",\n    \"text\": {json}\n  }", ",\n"},
	{"indonesian labels", "Anda adalah asisten toko musik.", "Konteks:\n{passages}\n\nPertanyaan: {question}\nJawaban:", "{text}", "\n\n"},
	{"japanese labels", "あなたは楽器店のサポート担当です。", "以下の参考情報に基づいて回答してください。\n\n参考情報：\n{passages}\n\n質問：{question}\n回答：", "{text}", "\n\n"},
	{"japanese headings", "あなたは楽器店のサポート担当です。\n\n# コンテキスト\n{passages}", "{question}", "{text}", "\n\n"},
	{name: "document parts", item: `{"type":"document","title":"{file}","source":{"type":"text","media_type":"text/plain","data":{json}}}`},
	{name: "search result parts", item: `{"type":"search_result","source":"{file}","title":"Help","content":[{"type":"text","text":{json}}]}`},
}

func (l promptLayout) isParts() bool { return l.user == "" }

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

func (l promptLayout) request(api, question string, passages []string) []byte {
	items := make([]string, len(passages))
	for i, text := range passages {
		file := fmt.Sprintf("%.3x.md", sha256.Sum256([]byte(text[:8])))
		items[i] = strings.NewReplacer("{text}", text, "{json}", jsonString(text), "{n}", fmt.Sprint(i+1), "{file}", file).Replace(l.item)
	}
	if l.isParts() {
		items = append(items, `{"type":"text","text":`+jsonString(question)+"}")
		request, _ := sjson.SetRawBytes(body(fake.Anthropic, shopPrompt, question), "messages.0.content", []byte("["+strings.Join(items, ",")+"]"))
		return request
	}
	fill := strings.NewReplacer("{passages}", strings.Join(items, l.between), "{question}", question)
	return body(api, fill.Replace(l.system), fill.Replace(l.user))
}

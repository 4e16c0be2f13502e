// Package rag lays out retrieved passages and a question in the ways that
// frameworks do, for tests and benchmarks. The layouts have each framework's
// structure; the sentences are our own.
package rag

import (
	"fmt"
	"strings"
)

// Passage is a retrieved text.
type Passage struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// Layout is one way to write a prompt. In System and User, {passages} and
// {question} are filled in.
type Layout struct {
	Name, System, User string
	// Each writes one passage from {n}, {title}, {file} and {text}, and Between parts two.
	Each, Between string
}

// Layouts holds every layout of text. Anthropic's document parts are apart.
var Layouts = []Layout{
	{
		Name:   "llamaindex",
		System: "You are a careful Q&A system.\nUse the context that is provided.\nRules:\n1. Do not mention the context.\n2. Be brief.",
		User:   "The context follows.\n---------------------\n{passages}\n---------------------\nWith that context alone, answer the query.\nQuery: {question}\nAnswer: ",
		Each:   "file_path: /srv/help/{file}\n\n{text}", Between: "\n\n",
	},
	{
		Name:   "llamaindex-chat",
		System: "Assist the user from the context below.\n--------------------\n{passages}\n--------------------\n",
		User:   "{question}", Each: "{text}", Between: "\n\n",
	},
	{
		Name:   "langchain",
		System: "Answer the user's question from these pieces of context.\nSay so if they do not hold the answer.\n----------------\n{passages}",
		User:   "{question}", Each: "{text}", Between: "\n\n",
	},
	{
		Name:   "langchain-plain",
		System: "You handle question-answering tasks. Use the following retrieved context. Write three sentences at most.\n\n{passages}",
		User:   "{question}", Each: "{title}\n{text}", Between: "\n\n",
	},
	{
		Name: "langchain-user",
		User: "Answer the question at the end from the following pieces of context.\n\n{passages}\n\nQuestion: {question}\nHelpful Answer:",
		Each: "{text}", Between: "\n\n",
	},
	{
		Name: "langchain-hub",
		User: "You handle question-answering tasks. Use the retrieved context.\nQuestion: {question} \nContext: {passages} \nAnswer:",
		Each: "{text}", Between: "\n\n",
	},
	{
		Name: "haystack",
		User: "\n    Answer the question from these documents.\n    Documents:\n    {passages}\n\n    Question: {question}\n    Answer:\n    ",
		Each: "\n        {text}\n    ",
	},
	{
		Name: "open-webui",
		User: "### Task:\nAnswer the user from the context, and cite as [id] where a <source> tag has an id (as in <source id=\"1\">).\n\n" +
			"### Guidelines:\n- Say so if you do not know.\n- Reply in the language of the query.\n\n<context>\n{passages}\n</context>\n\n{question}",
		Each: `<source id="{n}" name="{file}">{text}</source>`, Between: "\n",
	},
	{
		Name:   "open-webui-system",
		System: "### Task:\nAnswer the user from the context.\n\n<context>\n{passages}\n</context>\n\n<user_query>\n{question}\n</user_query>\n",
		User:   "{question}", Each: "<source><source_id>{n}</source_id><source_context>{text}</source_context></source>", Between: "\n",
	},
	{
		Name:   "label-system",
		System: "You are the support assistant of Acme Bank.\n\nContext:\n{passages}\n\nBe brief and friendly.",
		User:   "{question}", Each: "- {title}: {text}", Between: "\n",
	},
	{
		Name:   "label-user",
		System: "You are the support assistant of Acme Bank.",
		User:   "Context:\n{passages}\n\n{question}", Each: "## {title}\n\n{text}", Between: "\n\n---\n\n",
	},
	{
		Name:   "xml",
		System: "You are the support assistant of Acme Bank.\n<documents>\n{passages}\n</documents>",
		User:   "{question}", Each: "<document index=\"{n}\">\n<source>{file}</source>\n<document_content>{text}</document_content>\n</document>", Between: "\n",
	},
	{
		Name:   "numbered",
		System: "You are the support assistant of Acme Bank.",
		User:   "Sources:\n{passages}\n\nQuestion: {question}", Each: "[{n}] {title}: {text}", Between: "\n",
	},
	{
		Name:   "numbered-system",
		System: "You are the support assistant of Acme Bank.\n\n{passages}",
		User:   "{question}", Each: "Source {n}:\n{text}", Between: "\n\n",
	},
}

// Fill returns the system prompt and the user's message.
func (l Layout) Fill(passages []Passage, question string) (system, user string) {
	written := make([]string, len(passages))
	for i, p := range passages {
		file := strings.ReplaceAll(strings.ToLower(p.Title), " ", "-") + ".md"
		written[i] = strings.NewReplacer("{n}", fmt.Sprint(i+1), "{title}", p.Title, "{file}", file, "{text}", p.Text).Replace(l.Each)
	}
	fill := strings.NewReplacer("{passages}", strings.Join(written, l.Between), "{question}", question)
	return fill.Replace(l.System), fill.Replace(l.User)
}

// Part is a part of an Anthropic message.
type Part struct {
	Type   string  `json:"type"`
	Text   string  `json:"text,omitzero"`
	Title  string  `json:"title,omitzero"`
	Source *Source `json:"source,omitzero"`
}

// Source is the content of a document part.
type Source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

// Documents returns the content of a user's message with Anthropic's document parts.
func Documents(passages []Passage, question string) (parts []Part) {
	for _, p := range passages {
		parts = append(parts, Part{Type: "document", Title: p.Title, Source: &Source{"text", "text/plain", p.Text}})
	}
	return append(parts, Part{Type: "text", Text: question})
}

// Package template takes a request apart into the application's template, the
// retrieved passages and the user's question.
package template

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/greeting"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/task"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

// gap stands where passages were. It is a character that Unicode keeps for a
// program's own use.
const gap = "\uFDD1"

// Prompt is a request that was taken apart. Two requests have the same template
// if their Contexts write the same and their Rests are equal.
type Prompt struct {
	// Context is the request without its passages and opening pleasantries. It
	// is the request itself if it has neither.
	Context *llm.Request
	// Question is empty if the message has no one short question. Rest encodes
	// the rest of that message.
	Question, Rest string
	Passages       []passages.Passage
	// Texts are all the words that could set a task.
	Texts []Text
}

// Text is a piece of a prompt that may hold an instruction.
type Text struct {
	Text string
	// FromUser is false for the application's own words.
	FromUser bool
}

// Task returns the sentence that sets work on the user's text, or "".
func (t Text) Task() string {
	if t.FromUser {
		return task.InMessage(t.Text)
	}
	return task.InInstructions(t.Text)
}

// Examples returns the first of the earlier turns if they set a task by
// example, or "". Where the model is told to answer questions, they do not.
func (p Prompt) Examples() string {
	var turns []task.Turn
	messages := p.Context.Messages
	for i := 1; i < len(messages); i++ {
		if messages[i].Role == llm.Assistant && messages[i-1].Role == llm.User {
			turns = append(turns, task.Turn{Asked: messages[i-1].Text(), Replied: messages[i].Text()})
		}
	}
	example := task.InExamples(turns)
	if example == "" || slices.ContainsFunc(p.Texts, func(t Text) bool { return !t.FromUser && task.AsksForAnswers(t.Text) }) {
		return ""
	}
	return example
}

// Split takes apart a request that has a Question. Passages are looked for,
// if at all, in system prompts and in the user's messages since the last reply.
func Split(req *llm.Request, findPassages bool) Prompt {
	s := splitter{edited: req.Clone()}
	messages := s.edited.Messages
	turn := len(messages)
	for turn > 0 && (messages[turn-1].Role == llm.User || messages[turn-1].Role == llm.System) {
		turn--
	}
	last := &messages[len(messages)-1]
	s.readQuestion(last, findPassages)
	for i := range messages {
		if m := &messages[i]; m.Role == llm.System || m.Role == llm.User {
			s.readMessage(m, m == last, findPassages && (m.Role == llm.System || i >= turn))
		}
	}
	if s.Passages = append(s.Passages, s.beside...); tooMany(s.Passages) {
		return Split(req, false)
	}
	if s.Context = req; len(s.Passages) > 0 {
		if s.Context = reread(s.edited); s.Context == nil {
			return Split(req, false)
		}
	}
	if kept := greeting.Without(s.Context.Messages, s.Question); len(kept) < len(s.Context.Messages) {
		shorter := *s.Context
		shorter.Messages, s.Context = kept, &shorter
	}
	return s.Prompt
}

func tooMany(list []passages.Passage) bool {
	size := 0
	for _, p := range list {
		size += len(p.Heading) + len(p.Body)
	}
	return len(list) > passages.Most || size > passages.MostBytes
}

type splitter struct {
	Prompt
	edited *llm.Request
	// beside are the passages in the question's own part.
	beside []passages.Passage
}

func (s *splitter) readQuestion(m *llm.Message, findPassages bool) {
	i := lastText(m)
	message := m.Parts[i].Text()
	var region passages.Region
	if findPassages {
		region = passages.Find(message, true)
	}
	if len(region.Passages) > 0 {
		var ok bool
		if s.Question, s.Rest, ok = passages.QuestionBeside(without(message, region), region.Start); ok && !strings.Contains(s.Question, gap) {
			s.beside = region.Passages
			s.Texts = append(s.Texts, Text{s.Question, true}, Text{s.Rest, false})
			m.Parts[i].Literal, m.Edited = llm.TextPart(gap).Literal, true // spares encoding it again
			return
		}
	}
	s.Question, s.Rest = questionOf(message)
	s.Texts = append(s.Texts, Text{message, true})
}

// questionOf finds the question in a message without passages. A masked value
// shows that the application wrote part of it.
func questionOf(message string) (question, rest string) {
	question, rest, ok := passages.Question(message)
	if at := strings.Index(message, volatile.Mark); at >= 0 {
		question, rest, ok = passages.QuestionBeside(message, at)
	}
	if !ok {
		return "", ""
	}
	return question, rest
}

func (s *splitter) readMessage(m *llm.Message, holdsQuestion, findPassages bool) {
	question, before := -1, len(s.Passages)
	if holdsQuestion {
		question = lastText(m)
	}
	var kept []llm.Part
	for i, part := range m.Parts {
		text, isEdited := "", false
		if document, ok := documentOf(part); ok && findPassages {
			s.Passages, text, isEdited = append(s.Passages, document), gap, true
		} else if part.Kind == llm.Text && i != question {
			text, isEdited = s.readText(part.Text(), m.Role, findPassages)
		}
		if !isEdited {
			kept = append(kept, part)
			continue
		}
		// A row of parts that are all passage leaves one gap, however long it is.
		if part = llm.TextPart(text); text != gap || len(kept) == 0 || !slices.Equal(kept[len(kept)-1].Literal, part.Literal) {
			kept = append(kept, part)
		}
	}
	if len(s.Passages) > before {
		m.Parts, m.Edited = kept, true
	}
}

// readText returns what is left of a text, if it holds passages.
func (s *splitter) readText(text string, role llm.Role, findPassages bool) (left string, found bool) {
	var region passages.Region
	if findPassages {
		region = passages.Find(text, false)
	}
	if len(region.Passages) == 0 {
		s.Texts = append(s.Texts, Text{text, role == llm.User})
		return "", false
	}
	s.Passages = append(s.Passages, region.Passages...)
	left = passages.WithoutQuestion(without(text, region), s.Question)
	// Where nothing says to answer questions, what looks like a passage may be the task.
	if role == llm.System && !task.AsksForAnswers(left) {
		s.Texts = append(s.Texts, Text{Text: text})
	} else {
		s.Texts = append(s.Texts, Text{Text: left})
	}
	return left, true
}

func without(text string, region passages.Region) string {
	return text[:region.Start] + gap + text[region.End:]
}

// lastText returns the place of a message's last text, or -1.
func lastText(m *llm.Message) int {
	for i, part := range slices.Backward(m.Parts) {
		if part.Kind == llm.Text {
			return i
		}
	}
	return -1
}

// reread returns an edited request as if a client had sent it so, or nil.
func reread(edited *llm.Request) *llm.Request {
	req, err := edited.Reparse()
	if err != nil || len(req.Messages) != len(edited.Messages) {
		return nil
	}
	return req
}

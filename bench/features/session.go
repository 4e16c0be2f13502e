package main

import (
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/launch"
)

// Sessions grow as they are timed, so each serves only a few turns.
const sessions, turnsEach = 7, 3

var sessionMessages = size{100, "messages"}

func (b *bench) timeSessions(database string) error {
	server, err := b.start("REPRISE_SESSION_DB=" + database)
	if err != nil {
		return err
	}
	defer server.Kill()
	store, _, _ := strings.Cut(database, ":")
	for n := range sessions {
		for _, s := range scales {
			if err := b.timeSession(server, store, s, 37*n); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeSession fills a session from the first-th exchange on, reads it whole,
// continues it, and deletes it.
func (b *bench) timeSession(server *launch.Server, store string, s scale, first int) (err error) {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	var history []message
	for i := range sessionMessages.at(s) / 2 {
		e := b.corpus.exchange(first + i)
		history = append(history, message{"user", e.Text}, message{"assistant", e.Answer})
	}
	body, err := json.Marshal(history)
	if err != nil {
		return err
	}
	id := "bench-" + rand.Text()
	url := server.URL + "/reprise/v1/sessions/" + id + "/messages"
	added, err := send(http.MethodPost, url, body)
	if err != nil {
		return err
	}
	defer func() {
		_, deleteErr := send(http.MethodDelete, url, nil)
		err = errors.Join(err, deleteErr)
	}()
	b.report.row("session, add", store, sessionMessages).add(s, added.took)

	read, err := send(http.MethodGet, url+"?limit=1000", nil)
	if err != nil {
		return err
	}
	if got := gjson.GetBytes(read.output, "data.#").Int(); got != int64(len(history)) {
		return fmt.Errorf("read %d messages of %d", got, len(history))
	}
	b.report.row("session, read", store, sessionMessages).add(s, read.took)

	for i := range turnsEach {
		question := b.corpus.exchange(first + len(history) + i).Text
		turn, err := chat(server, chatBody("", question), "Reprise-Session: "+id)
		if err != nil {
			return err
		}
		b.report.row("session, turn", store, sessionMessages).add(s, turn.took)
	}
	return nil
}

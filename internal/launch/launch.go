// Package launch runs the built binary for benchmarks and end-to-end tests.
package launch

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// readyWait allows for a first download of the models.
const readyWait = 10 * time.Minute

// Server is a running Reprise.
type Server struct {
	URL      string // the client port, without /v1
	AdminURL string
	LogFile  string
	Process  *os.Process

	scratch string
	exited  chan struct{}
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Start runs binary in front of upstream, on free ports and with an empty
// data folder, and waits until it is ready. Settings are "REPRISE_NAME=value"
// and override those choices; the caller's own REPRISE_* are not inherited.
func Start(binary, upstream string, settings ...string) (*Server, error) {
	listen, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	admin, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "reprise-")
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL: "http://" + listen, AdminURL: "http://" + admin,
		LogFile: filepath.Join(scratch, "log"), scratch: scratch, exited: make(chan struct{}),
	}
	log, err := os.Create(s.LogFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(binary)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(Environ(),
		"REPRISE_LISTEN="+listen, "REPRISE_ADMIN_LISTEN="+admin,
		"REPRISE_UPSTREAM_URL="+upstream, "REPRISE_DATA_DIR="+filepath.Join(scratch, "data"))
	cmd.Env = append(cmd.Env, settings...)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}
	s.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // the log says why it ended
		close(s.exited)
	}()
	if err := s.awaitReady(); err != nil {
		output, _ := os.ReadFile(s.LogFile)
		s.Kill()
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return s, nil
}

// Environ returns this process's environment without Reprise's settings.
func Environ() []string {
	var env []string
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "REPRISE_") {
			env = append(env, variable)
		}
	}
	return env
}

func (s *Server) awaitReady() error {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	for deadline := time.Now().Add(readyWait); time.Now().Before(deadline); {
		if resp, err := client.Get(s.AdminURL + "/readyz"); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-s.exited:
			return errors.New("reprise exited")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return errors.New("reprise did not become ready")
}

// Stop shuts the server down gracefully and removes its scratch folder.
func (s *Server) Stop() {
	if err := s.Process.Signal(syscall.SIGTERM); err == nil {
		select {
		case <-s.exited:
		case <-time.After(time.Minute):
		}
	}
	s.Kill()
}

// Kill ends the server at once and removes its scratch folder.
func (s *Server) Kill() {
	_ = s.Process.Kill() // fails only if it has already ended
	<-s.exited
	os.RemoveAll(s.scratch)
}

// Command prefix measures what prefix planning saves. It sends the same
// traffic to a provider that bills by each profile's rules three times: as the
// application wrote it, through the built binary, and ordered by hand.
package main

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/internal/launch"
)

func main() {
	data := flag.String("data", "", "folder of the data sets")
	binary := flag.String("binary", "bin/reprise", "the built binary")
	only := flag.String("only", "", "run only the profiles whose name or model holds this")
	llama := flag.String("llama", "", "measure this llama-server instead, such as http://127.0.0.1:8090")
	flag.Parse()
	if err := run(*data, *binary, *only, *llama); err != nil {
		fmt.Fprintln(os.Stderr, "bench-prefix:", err)
		os.Exit(1)
	}
}

func run(data, binary, only, llama string) error {
	workloads, err := loadWorkloads(data)
	if err != nil {
		return err
	}
	if llama != "" {
		return measureLlama(binary, llama, workloads)
	}
	var all []result
	for _, p := range profiles {
		if !strings.Contains(p.name+" "+p.model, only) {
			continue
		}
		results, err := measure(binary, p, workloads)
		if err != nil {
			return fmt.Errorf("%s %s: %w", p.name, p.model, err)
		}
		printResults(p, results)
		all = append(all, results...)
	}
	if len(all) == 0 {
		return fmt.Errorf("no profile matches %q", only)
	}
	return summarize(workloads, all)
}

func start(binary, upstream, profile string, behindHistory bool) (*launch.Server, error) {
	return launch.Start(binary, upstream+"/v1", "REPRISE_PROFILE="+profile, "REPRISE_SIMILARITY_THRESHOLD=off",
		fmt.Sprint("REPRISE_VOLATILE_BEHIND_HISTORY=", behindHistory))
}

func measure(binary string, p profile, workloads []workload) ([]result, error) {
	billing := &provider{}
	billing.open(p)
	upstream := httptest.NewServer(billing)
	defer upstream.Close()
	proxies := map[bool]string{}
	for _, behindHistory := range []bool{false, true} {
		server, err := start(binary, upstream.URL, p.name, behindHistory)
		if err != nil {
			return nil, err
		}
		defer server.Stop()
		proxies[behindHistory] = server.URL
	}

	var results []result
	for _, w := range workloads {
		for _, d := range damages {
			if !d.appliesTo(w, p) {
				continue
			}
			direct := newAccount(p)
			key := fmt.Sprint("tenant-", len(results)) // so that every run starts cold
			for n, c := range w.calls {
				r := damaged(c, n, d, p)
				if _, err := post(proxies[d.behindHistory], key, p, r); err != nil {
					return nil, fmt.Errorf("%s, %s: %w", w.name, d.name, err)
				}
				if err := direct.charge(r); err != nil {
					return nil, err
				}
			}
			hand, err := bestByHand(w, d, p)
			if err != nil {
				return nil, err
			}
			r := result{workload: w.name, damage: d.name, direct: direct.bill, reprise: billing.open(p), hand: hand}
			if d.name == "all" {
				d.clockInMessage = true
				if r.acrossRoles, err = bestByHand(w, d, p); err != nil {
					return nil, err
				}
			}
			results = append(results, r)
		}
	}
	return results, nil
}

// bestByHand tries each way to set markers, and keeps the cheapest.
func bestByHand(w workload, d damage, p profile) (best bill, err error) {
	markings := []marking{{}, {head: true}, {head: true, tail: true}}
	if p.caching == automatic {
		markings = markings[:1]
	}
	for i, marks := range markings {
		a := newAccount(p)
		for n, c := range w.calls {
			if err := a.charge(byHand(c, n, d, p, marks)); err != nil {
				return bill{}, err
			}
		}
		if i == 0 || a.bill.cost < best.cost {
			best = a.bill
		}
	}
	return best, nil
}

var client = http.Client{Timeout: 5 * time.Minute}

func post(base, key string, p profile, r request) ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	path, header := "/v1/chat/completions", http.Header{"Authorization": {"Bearer " + key}}
	if p.messagesFormat {
		path, header = "/v1/messages", http.Header{"X-Api-Key": {key}, "Anthropic-Version": {"2023-06-01"}}
	}
	req, err := http.NewRequest(http.MethodPost, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("Cache-Control", "no-cache, no-store") // every request reaches the provider
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New(resp.Status + ": " + string(answer))
	}
	return answer, err
}

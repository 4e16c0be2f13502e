package redis

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// exercise makes each kind of call once.
func exercise(t *testing.T, s *Store) {
	ctx := t.Context()
	eventuallyPuts(t, s, "a")
	Put(t, s, Entry("b"), Entry("c"))
	require.NoError(t, s.PutPoint(ctx, Point("a", "p", 1)))
	require.NoError(t, s.SetFlag(ctx, "flag", time.Hour))
	has, err := s.HasFlag(ctx, "flag")
	require.True(t, has && err == nil)
	release, _, err := s.Claim(ctx, Key("a"), time.Hour)
	require.NoError(t, err)
	release(ctx)
	n, err := s.Purge(ctx, cache.Selector{})
	require.NoError(t, err)
	require.Equal(t, 3, n)
}

func awaitText(t *testing.T, s *Store, text string, args ...any) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(fmt.Sprint(s.do(t.Context(), args...).Val()), text) }, Patience, 20*time.Millisecond)
}

func TestUsersPasswordsAndDatabases(t *testing.T) {
	port := testenv.FreePort(t)
	testenv.StartRedis(t, port, "requirepass p@ss/word\nuser reprise on >hunter2 ~"+prefix+"* +@all -@dangerous")
	first := open(t, "redis://:p%40ss%2Fword@127.0.0.1:"+port)
	Put(t, first, Entry("kept"))
	exercise(t, open(t, "redis://reprise:hunter2@127.0.0.1:"+port+"/3"))
	require.NotNil(t, Get(t, first, "kept"))
	err := TryPut(t, open(t, "redis://:hunter2@127.0.0.1:"+port), Entry("a"))
	require.ErrorContains(t, err, "WRONGPASS")
	require.NotContains(t, err.Error(), "hunter2")
}

// selfSigned writes a certificate for 127.0.0.1 and its key to one file.
func selfSigned(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		DNSNames: []string{"cache.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "cache.test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "tls.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestTLSChecksTheServerAndPresentsACertificate(t *testing.T) {
	port, file := testenv.FreePort(t), selfSigned(t)
	testenv.StartRedis(t, port, fmt.Sprintf("port 0\ntls-port %s\ntls-cert-file %[2]q\ntls-key-file %[2]q\ntls-ca-cert-file %[2]q", port, file))
	client := fmt.Sprintf("rediss://127.0.0.1:%s?cert_file=%[2]s&key_file=%[2]s", port, url.QueryEscape(file))
	trusting := client + "&ca_file=" + url.QueryEscape(file)
	exercise(t, open(t, trusting))
	exercise(t, open(t, trusting+"&server_name=cache.test"))
	require.ErrorContains(t, TryPut(t, open(t, client), Entry("a")), "certificate")
	require.ErrorContains(t, TryPut(t, open(t, trusting+"&server_name=other.test"), Entry("a")), "certificate")
}

func TestSentinelLeadsToTheNewMaster(t *testing.T) {
	t.Parallel()
	const auth = "requirepass data\nmasterauth data\nrepl-diskless-sync-delay 0\n"
	master := testenv.FreePort(t)
	stopMaster := testenv.StartRedis(t, master, auth)
	replica := testenv.FreePort(t)
	testenv.StartRedis(t, replica, auth+"replicaof 127.0.0.1 "+master)
	onReplica := open(t, "redis://:data@127.0.0.1:"+replica)
	awaitText(t, onReplica, "master_link_status:up", "INFO", "replication")
	sentinel := testenv.FreePort(t)
	testenv.StartRedis(t, sentinel, "requirepass watch\nsentinel monitor main 127.0.0.1 "+master+" 1\n"+
		"sentinel auth-pass main data\nsentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 3000", "--sentinel")

	s := open(t, "redis+sentinel://:data@127.0.0.1:"+sentinel+"?master_name=main&sentinel_password=watch")
	exercise(t, s)
	Put(t, s, Entry("before"))
	require.Eventually(t, func() bool { return Get(t, onReplica, "before") != nil }, Patience, 20*time.Millisecond)
	awaitText(t, open(t, "redis://:watch@127.0.0.1:"+sentinel), "master-link-status ok", "SENTINEL", "REPLICAS", "main")
	stopMaster()
	eventuallyPuts(t, s, "after")
	require.NotNil(t, Get(t, s, "before"))
}

func TestClusterIsReachedThroughAnyNodeAndFollowsAFailover(t *testing.T) {
	t.Parallel()
	var nodes []*Store
	var ports []string
	for i := range 3 {
		port, bus := testenv.FreePort(t), testenv.FreePort(t)
		testenv.StartRedis(t, port, "cluster-enabled yes\ncluster-node-timeout 3000\ncluster-port "+bus+"\nrequirepass data\nmasterauth data\nrepl-diskless-sync-delay 0")
		nodes, ports = append(nodes, open(t, "redis://:data@127.0.0.1:"+port)), append(ports, port)
		for _, earlier := range nodes[:i] {
			mustDo(t, earlier, "CLUSTER", "MEET", "127.0.0.1", port, bus)
		}
	}
	bystander, owner, replica := nodes[0], nodes[1], nodes[2]
	mustDo(t, bystander, "CLUSTER", "ADDSLOTS", 0)
	mustDo(t, owner, "CLUSTER", "ADDSLOTSRANGE", 1, 16383)
	for _, node := range nodes {
		awaitText(t, node, "cluster_state:ok", "CLUSTER", "INFO")
	}
	mustDo(t, replica, "CLUSTER", "REPLICATE", mustDo(t, owner, "CLUSTER", "MYID").Val())
	awaitText(t, replica, "master_link_status:up", "INFO", "replication")
	// A master that has not heard of the replica denies it its vote, and the
	// next election is four node timeouts away.
	for _, voter := range []*Store{bystander, owner} {
		awaitText(t, voter, "slave", "CLUSTER", "NODES")
	}

	s := open(t, "redis+cluster://:data@127.0.0.1:"+ports[0])
	exercise(t, s)
	Put(t, s, Entry("before"))
	require.Eventually(t, func() bool {
		_ = replica.do(t.Context(), "CLUSTER", "FAILOVER") // refused once it has worked
		return strings.Contains(fmt.Sprint(owner.do(t.Context(), "ROLE").Val()), "slave")
	}, Patience, time.Second)
	eventuallyPuts(t, s, "after")
	require.NotNil(t, Get(t, s, "before"))
}

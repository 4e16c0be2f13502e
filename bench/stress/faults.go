package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

const (
	outage    = 3 * time.Second
	waitLimit = 250 * time.Millisecond
)

// The provider answers at once, so a request's time is Reprise's own.
func eachDependencyFails(t *testing.T) {
	c := startCluster(t)
	traffic := startLoad(t, c.replicas)
	for _, d := range c.dependencies() {
		for _, f := range []fault{killed, hung, slowed} {
			rig.Table(fmt.Sprintf("Mixed load on %d replicas, %s %s for %s", replicaCount, d.name, f.name, outage))
			c.survive(traffic, d, f)
		}
	}
	rig.Table("All of that load")
	all := traffic.finish()
	all.mustBeRight(t)
	rig.Row("exact hits", rig.AtLeast(t, all.hits("exact"), 1))
	rig.Row("semantic hits", rig.AtLeast(t, all.hits("semantic"), 1))
}

func (c *cluster) survive(traffic *load, d *dependency, f fault) {
	t := c.t
	old := newQuestion("prober")
	require.Less(t, timeToServe(recoveryLimit, old, c.replicas[0], c.replicas[1]), recoveryLimit, "no hits before the fault")
	failedBefore := c.failedCalls(d)

	from := time.Now()
	restore := f.apply(d)
	time.Sleep(outage)
	to := time.Now()
	failed := c.failedCalls(d) - failedBefore
	restore()

	recovery := c.timeToShare(recoveryLimit)
	// Older answers must be back too, unless they died with Redis.
	if d != c.redis || f.name != killed.name {
		recovery += timeUntil(recoveryLimit-recovery, func() bool { return serves(c.replicas[2], old) })
	}
	longest := traffic.between(from, to).took(t, 1)
	if f.name == slowed.name {
		rig.Row("calls to it that failed", failed)
		rig.Row("longest request", longest)
	} else {
		rig.Row("calls to it that failed", rig.AtLeast(t, failed, 1))
		rig.Row("longest request", rig.AtMost(t, longest, waitLimit))
	}
	rig.Row("exact and semantic hits back on every replica after", rig.AtMost(t, recovery, recoveryLimit))
}

func allDependenciesHang(t *testing.T) {
	// By then each replica has made the few failed calls that open a breaker.
	const breakersOpen = 2 * time.Second
	c := startCluster(t)
	traffic := startLoad(t, c.replicas)
	time.Sleep(time.Second)

	rig.Table(fmt.Sprintf("Mixed load with Redis, %s and the embedder all hung", c.qdrant.name))
	from := time.Now()
	restore := inflict(hung, c.dependencies()...)
	time.Sleep(breakersOpen + outage)
	to := time.Now()
	restore()
	recovery := c.timeToShare(recoveryLimit)
	traffic.finish().mustBeRight(t)

	rig.Row("longest request", rig.AtMost(t, traffic.between(from, to).took(t, 1), waitLimit))
	open := traffic.between(from.Add(breakersOpen), to)
	rig.Row("median request with the breakers open", open.took(t, 0.5))
	// One that had waited for a dependency would have taken a whole deadline.
	rig.Row("longest request with the breakers open", rig.AtMost(t, open.took(t, 1), storeDeadline/2))
	rig.Row("exact and semantic hits back on every replica after", rig.AtMost(t, recovery, recoveryLimit))
}

func downAtStartUp(t *testing.T) {
	for _, f := range []fault{killed, hung} {
		rig.Run(t, f.name, func(t *testing.T) {
			c := newCluster(t)
			rig.Table(fmt.Sprintf("Start-up with Redis, %s and the embedder %s", c.qdrant.name, f.name))
			restoreRedis, restoreOthers := f.apply(c.redis), inflict(f, c.qdrant, c.embedder)
			started := time.Now()
			c.addReplica()
			rig.Row("ready after", rig.AtMost(t, time.Since(started), recoveryLimit))

			traffic := startLoad(t, c.replicas)
			time.Sleep(time.Second)
			restoreRedis()
			q := newQuestion("prober")
			exactBack := timeUntil(recoveryLimit, func() bool { return q.ask(c.replicas[0].URL).isHit("exact") })
			rig.Row("with Redis alone back, exact hits after", rig.AtMost(t, exactBack, recoveryLimit))
			restoreOthers()
			rig.Row("with all back, semantic hits after", rig.AtMost(t, c.timeToShare(recoveryLimit), recoveryLimit))
			traffic.finish().mustBeRight(t)
		})
	}
}

func burstOverReplicas(t *testing.T) {
	const size, providerTime = 60, 500 * time.Millisecond
	c := startCluster(t)
	c.provider.Respond(func(req *fake.Request) fake.Reply {
		time.Sleep(providerTime)
		return answer(req)
	})
	rig.Table(fmt.Sprintf("Bursts of %d equal questions over %d replicas, half of them streamed", size, replicaCount))
	var all results
	for _, api := range chatAPIs {
		first, before := newQuestion("crowd-"+api), c.provider.Calls()
		burst := make(results, size)
		var asking sync.WaitGroup
		for i := range burst {
			q := first
			q.api, q.stream = api, i%2 == 0
			asking.Go(func() { burst[i] = q.ask(c.replicas[i%replicaCount].URL) })
		}
		asking.Wait()
		rig.Row(fmt.Sprintf("provider calls, %s", api), rig.AtMost(t, c.provider.Calls()-before, 1))
		all = append(all, burst...)
	}
	all.mustBeRight(t)
}

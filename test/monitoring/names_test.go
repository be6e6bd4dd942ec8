// Package monitoring checks the files of etc/monitoring against Berth's metrics.
package monitoring

import (
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/openstack"
	"github.com/berth/berth/internal/report/metrics"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/test/berthtest"
)

var (
	word      = regexp.MustCompile(`\b[a-zA-Z_]\w*\(?`)
	sample    = regexp.MustCompile(`(?m)^(\w+)(\{.*\})? `)
	labelName = regexp.MustCompile(`(\w+)[=!]~?=?"`)
	grouping  = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	brackets  = regexp.MustCompile(`\{[^}]*\}|\[[^]]*\]`)
	described = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)
)

// catalog has the labels of each metric.
type catalog map[string][]string

func labelsIn(text string) (names []string) {
	for _, match := range labelName.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func (c catalog) Register(collector prometheus.Collector) error {
	descriptions := make(chan *prometheus.Desc, 1)
	collector.Describe(descriptions)
	match := described.FindStringSubmatch((<-descriptions).String())
	c[match[1]] = strings.Split(match[2], ",")
	return nil
}

func (c catalog) MustRegister(collectors ...prometheus.Collector) {
	for _, collector := range collectors {
		_ = c.Register(collector)
	}
}

func (c catalog) Unregister(prometheus.Collector) bool { return false }

// existing scrapes a real server, and adds what only a live cloud brings about.
func existing(t *testing.T) catalog {
	server := berthtest.NewServer(t)
	server.Start(t)
	server.Client().Must(t, http.MethodPost, "/v1/schedule", `{"flavor": {"name": "small"}}`, nil)
	scraped := string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body)

	live := metrics.New()
	live.CloudCall(openstack.Cinder, openstack.OutcomeOK, 0)
	live.Refresh(0, nil)
	live.Broker(func() bool { return true })
	live.EtcdSpace(func() *store.Space { return &store.Space{Bytes: 1} })
	scraped += assert.HTTPBody(live.Handler().ServeHTTP, http.MethodGet, "/metrics", nil)

	known := catalog{"up": nil}
	attach.New(attach.Options{Registry: known})
	berthtest.Eventually(t, "the gauges that take a while are there", func() error {
		if !strings.Contains(scraped, `berth_planning_age_seconds{report="headroom"}`) {
			scraped += string(server.Client().Call(t, http.MethodGet, "/metrics", nil).Body)
			return errors.New("not yet")
		}
		return nil
	})
	for _, match := range sample.FindAllStringSubmatch(scraped, -1) {
		known[match[1]] = labelsIn(match[2])
	}
	return known
}

// unknownIn lists the metrics of a PromQL expression that do not exist, and the labels that none of them has.
func (c catalog) unknownIn(expression string) (unknown []string) {
	labels, used := []string{"job", "instance"}, labelsIn(expression)
	for _, name := range word.FindAllString(brackets.ReplaceAllString(grouping.ReplaceAllString(expression, ""), ""), -1) {
		if strings.HasSuffix(name, "(") || slices.Contains([]string{"and", "or", "unless", "sum", "max"}, name) {
			continue
		}
		if _, exists := c[name]; !exists {
			unknown = append(unknown, name)
		}
		labels = append(labels, c[name]...)
	}
	for _, match := range grouping.FindAllStringSubmatch(expression, -1) {
		used = append(used, word.FindAllString(match[1], -1)...)
	}
	return append(unknown, slices.DeleteFunc(used, func(label string) bool { return slices.Contains(labels, label) })...)
}

// valuesOf finds a key at any depth of a YAML or JSON file.
func valuesOf(t *testing.T, file, key string) (values []string) {
	data, err := os.ReadFile("../../etc/monitoring/" + file)
	require.NoError(t, err)
	var root yaml.Node
	require.NoError(t, yaml.Unmarshal(data, &root))
	for nodes := []*yaml.Node{&root}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		for i, child := range nodes[0].Content {
			if nodes[0].Kind == yaml.MappingNode && i%2 == 0 && child.Value == key {
				values = append(values, nodes[0].Content[i+1].Value)
			}
		}
	}
	require.NotEmpty(t, values)
	return values
}

func TestEveryMetricAndLabelExists(t *testing.T) {
	known := existing(t)
	require.Equal(t, []string{"berth_typo", "colour", "size"}, known.unknownIn(`sum by (size) (rate(berth_typo[5m])) / berth_hosts{colour="red"}`))
	for _, expression := range append(valuesOf(t, "alerts.yaml", "expr"), valuesOf(t, "dashboard.json", "expr")...) {
		assert.Empty(t, known.unknownIn(expression), expression)
	}
}

func TestEveryAlertHasAUnitTest(t *testing.T) {
	assert.Subset(t, valuesOf(t, "alerts_test.yaml", "alertname"), valuesOf(t, "alerts.yaml", "alert"))
}

package rounds

import "fmt"

// A Graph is a build's steps and their order. It is derived from the state, so it has no cycles and is never behind.
type Graph struct {
	Tasks []Node `json:"tasks"`
}

// A Node is one step of a build.
type Node struct {
	ID        string     `json:"id"`
	Subject   string     `json:"subject"`
	Status    NodeStatus `json:"status"`
	Owner     string     `json:"owner" jsonschema:"The role that does it, or bridle."`
	Round     int        `json:"round,omitempty"`
	BlockedBy []string   `json:"blockedBy" jsonschema:"The tasks that have to be completed first, and are not."`
}

// A NodeStatus is where a step stands.
type NodeStatus string

// The statuses. The import of a round that failed stays blocked.
const (
	NodePending    NodeStatus = "pending"
	NodeInProgress NodeStatus = "in_progress"
	NodeCompleted  NodeStatus = "completed"
	NodeFailed     NodeStatus = "failed"
	NodeBlocked    NodeStatus = "blocked"
)

// The nodes of a round, in order. The spec comes before those of the first.
const (
	contractNode = iota
	buildNode
	evaluationNode
	importNode
	nodesPerRound
)

func nodeID(round, node int) string {
	return fmt.Sprintf("task_%04d", 2+(round-1)*nodesPerRound+node)
}

// Graph returns the build's task graph. Working says whether a process has the build in hand.
func (s State) Graph(working bool) Graph {
	inHand := NodePending
	if s.Halt != nil {
		inHand = NodeFailed
	} else if working {
		inHand = NodeInProgress
	}
	nodes := []Node{{ID: nodeID(1, -1), Subject: "Write the spec", Status: NodeCompleted, Owner: string(Planner), BlockedBy: []string{}}}
	if s.Spec == nil {
		nodes[0].Status = inHand
	}
	for round := 1; round <= s.Round; round++ {
		reached, status := s.reached(), inHand
		if round <= len(s.Past) {
			reached, status = s.Past[round-1].reached(), NodeFailed
		}
		for i, part := range [nodesPerRound][2]string{
			{"Agree the contract of", string(Planner)}, {"Build", string(Worker)}, {"Evaluate", string(Evaluator)}, {"Import", "bridle"},
		} {
			node := Node{ID: nodeID(round, i), Subject: fmt.Sprintf("%s round %d", part[0], round), Status: NodeCompleted, Owner: part[1], Round: round, BlockedBy: []string{}}
			if i == reached {
				node.Status = status
			} else if i > reached {
				node.Status, node.BlockedBy = NodeBlocked, []string{nodes[len(nodes)-1].ID}
			}
			nodes = append(nodes, node)
		}
	}
	return Graph{nodes}
}

// reached returns the first node of the current round that is not completed.
func (s State) reached() int {
	switch {
	case s.Spec == nil:
		return contractNode - 1
	case s.Contract == nil:
		return contractNode
	case s.Work.Proof == nil:
		return buildNode
	case !s.passed():
		return evaluationNode
	}
	return importNode
}

func (o Outcome) reached() int {
	switch {
	case o.Commit != "":
		return nodesPerRound
	case len(o.Evaluation.Criteria) == 0:
		return buildNode
	}
	return evaluationNode
}

package workflow

// A Graph is a workflow as it is drawn, with where each node stands.
type Graph struct {
	ID string `json:"id"`
	// Status is empty for a workflow that has not started.
	Status  Status      `json:"status,omitempty"`
	Initial []string    `json:"initial"`
	Nodes   []GraphNode `json:"nodes"`
	Edges   []GraphEdge `json:"edges"`
}

// A GraphNode is one node. Its Standing is the name of the state's set that holds it, if any does.
type GraphNode struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Type     NodeType `json:"type"`
	Standing string   `json:"standing,omitempty"`
	Question string   `json:"question,omitempty"`
	// Ends lists the transitions that lead to no other node.
	Ends  []Action `json:"ends,omitempty"`
	Child *Graph   `json:"child,omitempty"`
}

// A GraphEdge is a transition from one node to another.
type GraphEdge struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Label string `json:"label,omitempty"`
}

// NewGraph describes a workflow. The state may be nil.
func NewGraph(w *Workflow, s *State) *Graph {
	g := &Graph{ID: w.ID, Initial: w.Initial, Nodes: []GraphNode{}, Edges: []GraphEdge{}}
	if s == nil {
		s = &State{}
	}
	g.Status = s.Status
	for _, n := range w.Nodes {
		node := GraphNode{ID: n.ID, Title: n.title(), Type: n.Type, Standing: s.standing(n.ID), Question: n.Question}
		if n.Child != nil {
			node.Child = NewGraph(n.Child, s.Children[n.ID])
		}
		for _, t := range n.Transitions {
			if !t.Action.advances() {
				node.Ends = append(node.Ends, t.Action)
				continue
			}
			for _, to := range t.To {
				g.Edges = append(g.Edges, GraphEdge{n.ID, to, t.label()})
			}
		}
		g.Nodes = append(g.Nodes, node)
	}
	return g
}

(** The value graph after healing, and what makes an assignment of classes to it right. *)

From Coq Require Import List Relations.
From Lane Require Import Arithmetic Classes.
Import ListNotations.

Definition id := nat.
Definition loop := nat.

Section Graph.
  Context `{arithmetic}.

  Inductive node :=
    (** A literal, a parameter, a source or a size. *)
    | Leaf (value : column)
    (** Any builtin that adds nothing up. It gives [None] where it fails the run. *)
    | Operation (meaning : list column -> option column) (arguments : list id)
    | Reduction (k : kernel) (elements keys : id) (groups : nat)
    | Demand (demanded : class) (operand : id)
    | Tick (l : loop)
    (** One field of a loop. It is the carry inside that loop, and the final value outside. *)
    | Recurrence (l : loop) (seed step : id).

  (** Nodes may be shared, and may form cycles. A loop with no [until:] has a leaf of zero there. *)
  Record graph := { node_at : id -> node; times : loop -> nat; until : loop -> id }.

  Variable g : graph.

  Definition inputs (n : id) : list id :=
    match node_at g n with
    | Leaf _ | Tick _ => []
    | Operation _ arguments => arguments
    | Reduction _ elements keys _ => [elements; keys]
    | Demand _ operand => [operand]
    | Recurrence l seed step => [seed; step; until g l]
    end.

  Definition reads (n m : id) : Prop := In m (inputs n).

  Definition own_class (n : id) : class :=
    match node_at g n with
    | Reduction k _ _ _ => kernel_class k
    | _ => Exact
    end.

  (** The checker finds the strongest solution. The theorems hold of every one. *)
  Record solution (class_of : id -> class) : Prop := {
    joins_its_own : forall n, satisfies (own_class n) (class_of n);
    joins_what_it_reads : forall n m, reads n m -> satisfies (class_of m) (class_of n);
  }.

  Definition accepted (class_of : id -> class) : Prop :=
    forall n demanded operand, node_at g n = Demand demanded operand -> satisfies (class_of n) demanded.

  Definition reaches : id -> id -> Prop := clos_refl_trans_1n id reads.

  Theorem poisoning class_of n free :
    solution class_of -> reaches n free -> own_class free = Approx -> class_of n = Approx.
  Proof.
    intros [own read] path is_free.
    enough (satisfies Approx (class_of n)) by now destruct (class_of n).
    induction path as [n | n m free step _ IH].
    - rewrite <- is_free. apply own.
    - exact (satisfies_trans _ _ _ (IH is_free) (read n m step)).
  Qed.
End Graph.

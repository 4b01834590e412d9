(** The three classes, and the class of each kernel. *)

Inductive class := Exact | Replay | Approx.

(** [a] is [b] or stronger. *)
Definition satisfies (a b : class) : Prop :=
  match a, b with
  | Exact, _ | Replay, Replay | _, Approx => True
  | _, _ => False
  end.

Lemma satisfies_trans a b c : satisfies a b -> satisfies b c -> satisfies a c.
Proof. destruct a, b, c; simpl; tauto. Qed.

Inductive kernel :=
  | fold_free | fold_replay | fold_tree | fold_strict | fold_integer | fold_rounded
  | scan_free | scan_replay | scan_strict
  | keyed_free | keyed_replay | keyed_strict | keyed_rounded.

(** A Rust test compares this table with the checker's, and expects one kernel on each line. *)
Definition kernel_class (k : kernel) : class :=
  match k with
  | fold_free => Approx
  | fold_replay => Replay
  | fold_tree => Replay
  | fold_strict => Exact
  | fold_integer => Exact
  | fold_rounded => Exact
  | scan_free => Approx
  | scan_replay => Replay
  | scan_strict => Exact
  | keyed_free => Approx
  | keyed_replay => Replay
  | keyed_strict => Exact
  | keyed_rounded => Exact
  end.

(** What each kernel computes under a schedule and in the oracle, and that each keeps the promise of its class. *)

From Coq Require Import List.
From Lane Require Import Arithmetic Classes Schedules.
Import ListNotations.

Section Kernels.
  Context `{arithmetic}.

  (** Only the keyed kernels look at the keys and the groups. *)
  Record operands := { elements : column; keys : column; groups : nat }.

  Definition left_to_right (xs : column) : number := fold_left add xs zero.

  Definition blocked_fold s xs := left_to_right (in_block_order s left_to_right (blocks 64 xs)).

  Definition free_fold s xs := left_to_right (as_they_arrive s left_to_right (chunks s xs)).

  (** An odd last element goes up unchanged. *)
  Definition add_pair (pair : column) : number := fold_left add (tl pair) (hd zero pair).

  (** There are never more levels than elements, and a level of one element changes nothing. *)
  Definition tree_fold s xs :=
    hd zero (fold_left (fun level _ => in_block_order s add_pair (blocks 2 level)) xs xs).

  Definition true_sum_of (xs : column) : true_sum := fold_right merge nothing (map unrounded xs).

  (** Its blocks do follow the worker count. *)
  Definition rounded_fold s xs := round (fold_right merge nothing (in_block_order s true_sum_of (chunks s xs))).

  Fixpoint running (sum : number) (xs : column) : column :=
    match xs with
    | [] => []
    | x :: rest => add sum x :: running (add sum x) rest
    end.

  Fixpoint add_bases (base : number) (locals : list column) : column :=
    match locals with
    | [] => []
    | local :: rest => map (add base) local ++ add_bases (add base (last local zero)) rest
    end.

  Definition scan_in s parts := add_bases zero (in_block_order s (running zero) parts).

  Definition rows input := combine (keys input) (elements input).

  Definition members (group : nat) (some : list (number * number)) : column :=
    map snd (filter (fun row => is_key group (fst row)) some).

  Definition by_group input (total : nat -> number) : column := map total (seq 0 (groups input)).

  Definition keyed_block input := Nat.max (256 * 256) (8 * groups input).

  Definition oracle (k : kernel) (input : operands) : column :=
    match k with
    | fold_free | fold_replay | fold_tree | fold_strict => [left_to_right (elements input)]
    | fold_integer | fold_rounded => [round (true_sum_of (elements input))]
    | scan_free | scan_replay | scan_strict => running zero (elements input)
    | keyed_free | keyed_replay | keyed_strict =>
        by_group input (fun group => left_to_right (members group (rows input)))
    | keyed_rounded => by_group input (fun group => round (true_sum_of (members group (rows input))))
    end.

  Definition under (s : schedule) (k : kernel) (input : operands) : column :=
    let xs := elements input in
    let of_block group block := left_to_right (members group block) in
    match k with
    | fold_free => [free_fold s xs]
    | fold_replay => [blocked_fold s xs]
    | fold_tree => [tree_fold s xs]
    | fold_strict => [left_to_right xs]
    | fold_integer | fold_rounded => [rounded_fold s xs]
    | scan_free => scan_in s (chunks s xs)
    | scan_replay => scan_in s (blocks 64 xs)
    | scan_strict => running zero xs
    | keyed_free =>
        by_group input (fun group => left_to_right (as_they_arrive s (of_block group) (chunks s (rows input))))
    | keyed_replay =>
        let parts := blocks (keyed_block input) (rows input) in
        by_group input (fun group => left_to_right (in_block_order s (of_block group) parts))
    | keyed_strict => by_group input (fun group => of_block group (rows input))
    | keyed_rounded => by_group input (fun group => rounded_fold s (members group (rows input)))
    end.

  Theorem the_blocked_fold_ignores_who_computes_which_block s xs :
    blocked_fold s xs = left_to_right (map left_to_right (blocks 64 xs)).
  Proof. unfold blocked_fold. now rewrite block_order_forgets_who_computed. Qed.

  Lemma the_tree_ignores_the_schedule s t xs : tree_fold s xs = tree_fold t xs.
  Proof.
    unfold tree_fold. f_equal. generalize xs at 2 4 as level.
    induction xs as [|x rest IH]; intros level; [easy|].
    cbn [fold_left]. now rewrite IH, !block_order_forgets_who_computed.
  Qed.

  Lemma true_sums_merge xs ys : true_sum_of (xs ++ ys) = merge (true_sum_of xs) (true_sum_of ys).
  Proof.
    unfold true_sum_of. induction xs as [|x rest IH]; simpl.
    - now rewrite merge_nothing.
    - now rewrite IH, merge_associative.
  Qed.

  Lemma the_rounded_fold_is_the_true_sum s xs : rounded_fold s xs = round (true_sum_of xs).
  Proof.
    unfold rounded_fold, chunks. rewrite block_order_forgets_who_computed. f_equal.
    set (size := Nat.div _ _). rewrite <- (blocks_keep_the_rows size xs) at 2.
    induction (blocks size xs) as [|block rest IH]; [easy|]. simpl. now rewrite true_sums_merge, IH.
  Qed.

  Theorem exact_kernels_equal_the_oracle k s input :
    satisfies (kernel_class k) Exact -> under s k input = oracle k input.
  Proof.
    destruct k; intros []; cbn [under oracle]; rewrite ?the_rounded_fold_is_the_true_sum; try reflexivity.
    apply map_ext. intros group. apply the_rounded_fold_is_the_true_sum.
  Qed.

  Theorem pinned_kernels_ignore_the_schedule k s t input :
    satisfies (kernel_class k) Replay -> under s k input = under t k input.
  Proof.
    destruct (kernel_class k) eqn:its_class; intros [].
    - rewrite !exact_kernels_equal_the_oracle; now try rewrite its_class.
    - destruct k; try discriminate; cbn [under].
      + now rewrite !the_blocked_fold_ignores_who_computes_which_block.
      + now rewrite (the_tree_ignores_the_schedule s t).
      + unfold scan_in. now rewrite !block_order_forgets_who_computed.
      + apply map_ext. intros group. now rewrite !block_order_forgets_who_computed.
  Qed.
End Kernels.

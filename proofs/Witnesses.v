(** The theorems are not empty: in binary64 a free sum does move, and so does a loop that stops on one. *)

From Coq Require Import Lia List Permutation SpecFloat ZArith.
From Lane Require Import Arithmetic Classes Schedules Kernels Graph Runs.
Import ListNotations.

Definition scaled (mantissa exponent : Z) : spec_float := binary_normalize 53 1024 mantissa exponent false.

Definition whole (n : Z) : spec_float := scaled n 0.

(** A true sum counts in units of the least binary64 number. The witnesses use finite numbers only. *)
#[local] Instance binary64 : arithmetic := {|
  number := spec_float;
  zero := whole 0;
  add := SFadd 53 1024;
  of_tick tick := whole (Z.of_nat tick);
  is_zero := SFeqb (whole 0);
  is_key group := SFeqb (whole (Z.of_nat group));
  true_sum := Z;
  nothing := 0%Z;
  unrounded x :=
    match x with
    | S754_finite sign mantissa exponent => Z.shiftl (cond_Zopp sign (Z.pos mantissa)) (exponent + 1074)
    | _ => 0%Z
    end;
  merge := Z.add;
  round units := scaled units (-1074);
  merge_nothing := Z.add_0_l;
  merge_associative := Z.add_assoc;
|}.

Lemma one_share_has_each_block count : Permutation (seq 0 count) (concat [seq 0 count]).
Proof. simpl. now rewrite app_nil_r. Qed.

Definition on_workers (count : nat) : schedule := {| workers := count; each_block_once := one_share_has_each_block |}.

Lemma backwards_has_each_block count : Permutation (seq 0 count) (concat [rev (seq 0 count)]).
Proof. simpl. rewrite app_nil_r. apply Permutation_rev. Qed.

Definition backwards (count : nat) : schedule := {| workers := count; each_block_once := backwards_has_each_block |}.

Definition four_numbers : column := map whole [10 ^ 16; 1; - 10 ^ 16; 1]%Z.

Theorem the_free_fold_follows_the_worker_count :
  free_fold (on_workers 1) four_numbers = whole 1 /\ free_fold (on_workers 2) four_numbers = whole 0.
Proof. now vm_compute. Qed.

Theorem the_free_fold_follows_who_finishes_first :
  free_fold (on_workers 4) four_numbers = whole 1 /\ free_fold (backwards 4) four_numbers = whole 0.
Proof. now vm_compute. Qed.

(** So the tree could not be given the class [Exact]. *)
Example the_pinned_folds_differ_from_each_other :
  left_to_right four_numbers = whole 1 /\
  tree_fold (backwards 3) four_numbers = whole 0 /\
  rounded_fold (backwards 3) four_numbers = whole 2.
Proof. now vm_compute. Qed.

(** [iterate(times: 2, from: x, with: (carry, tick) => tick, until: (carry, tick) => sum(x))].
    The seed and the step are exact, and only the test is not. *)
Definition stopping_on_a_free_sum : graph := {|
  node_at n :=
    match n with
    | 1 => Reduction fold_free 0 0 0
    | 2 => Tick 0
    | 3 => Recurrence 0 0 2
    | _ => Leaf four_numbers
    end;
  times _ := 2;
  until _ := 1;
|}.

Lemma the_test_runs count st :
  gives stopping_on_a_free_sum any_schedule st 1 [free_fold (on_workers count) four_numbers].
Proof. eapply by_reduction; [easy | now apply by_leaf | now apply by_leaf | now exists (on_workers count)]. Qed.

Lemma one_tick_runs count has_stopped tick now final :
  let next := fun _ : id => [of_tick tick] in
  stops [free_fold (on_workers count) four_numbers] = has_stopped ->
  tick < 2 ->
  (if has_stopped then final = next else ends stopping_on_a_free_sum any_schedule outside_loops 0 (S tick) next final) ->
  ends stopping_on_a_free_sum any_schedule outside_loops 0 tick now final.
Proof.
  intros next tested in_time rest.
  eapply by_step with (next := next); [easy | | apply (the_test_runs count) | |].
  - intros [|[|[|[|]]]] seed step [= <- <-]. now eapply by_tick.
  - rewrite tested. now intros ->.
  - rewrite tested. now intros ->.
Qed.

Theorem until_alone_can_move_a_loop :
  gives stopping_on_a_free_sum any_schedule outside_loops 3 [whole 0] /\
  gives stopping_on_a_free_sum any_schedule outside_loops 3 [whole 1].
Proof.
  assert (loop_gives : forall value,
    ends stopping_on_a_free_sum any_schedule outside_loops 0 0 (fun _ => four_numbers) (fun _ => value) ->
    gives stopping_on_a_free_sum any_schedule outside_loops 3 value).
  { intros value ticks. refine (by_loop _ _ _ 3 0 0 2 _ _ _ _ _ ticks); try reflexivity.
    intros [|[|[|[|]]]] seed step [= <- <-]. now apply by_leaf. }
  split; apply loop_gives.
  - apply (one_tick_runs 1 true); [now vm_compute | lia | reflexivity].
  - do 2 (apply (one_tick_runs 2 false); [now vm_compute | lia |]).
    exact (by_times stopping_on_a_free_sum _ _ 0 _).
Qed.
